"""How to fit the method that a comparison has found, on all rows."""

from dataclasses import fields
from os import PathLike, fspath

from dualform.methods.plan import Plan
from dualform.study.results import MethodResults, Results


def load_call(plan: Plan) -> str | None:
    """The Python that reads the table as this job did, or None if it came from no file."""
    order, schema = plan.order, plan.dataset.schema
    if not isinstance(order.data, str | PathLike):
        return None
    given = {each.name: getattr(order.reading, each.name) for each in fields(order.reading)}
    if schema.names:
        given |= {role: schema.name_for(role) or given[role] for role in ("label", "group")}
    words = (f", {name}={value!r}" for name, value in given.items() if value not in (None, ()))
    return f"load_data({fspath(order.data)!r}{''.join(words)})"


def python_lines(results: Results, method: MethodResults) -> list[str]:
    """For one of scikit-learn's ensembles, which a model file cannot hold."""
    name = method.entry["definition"]["estimator"]["class"].rpartition(".")[2]
    chosen = method.grid[max(method.chosen, key=method.chosen.tolist().count)]
    params = ", ".join(f"{key}={value!r}" for key, value in chosen.items() if value is not None)
    call = results.manifest.get("brief", {}).get("load_call")
    encoder = f"TableEncoder(task={results.target.task!r})"
    return [
        f"from dualform import TableEncoder{', load_data' if call else ''}",
        f"from sklearn.ensemble import {name}",
        "from sklearn.pipeline import make_pipeline",
        *([f"data = {call}"] if call else []),
        f"model = make_pipeline({encoder}, {name}({params}))",
        "model.fit(data, data.y)" if call else "model.fit(X, y)",
    ]
