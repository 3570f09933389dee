"""The learned kernel against CatBoost, LightGBM and the forest. It needs the `benchmark` extra.

python benchmarks/learned.py classification FOLDER    the mixed tables, at most 3,000 training rows
python benchmarks/learned.py regression FOLDER        the same for quantities, with the intervals
python benchmarks/learned.py whole FOLDER             the tables of over 10,000 rows, whole
python benchmarks/learned.py text FOLDER              sentences, against logistic regression
python benchmarks/learned.py chart FILE.svg           loss against time, from the kept results

Results are kept in the file that --keep names, and only what that lacks is run. While you change
the design, give --design: the other tables are the test of the design.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import machine
from mixed import HELD_BACK, TABLES, Split, for_trees, load, loss, split
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_union

from dualform.learners.learned import LearnedKernelClassifier, LearnedKernelRegressor

TITLES = {
    "learned": "Dualform",
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "forest": "Random forest",
}
THREADS = 2


def fitted(method: str, data: Split, is_quantity: bool) -> tuple[Any, Any]:
    """The model with its defaults, and the queries as it takes them."""
    if method == "learned":
        kind = LearnedKernelRegressor if is_quantity else LearnedKernelClassifier
        return kind(n_jobs=THREADS).fit(data.X, data.y), data.queries
    if method == "logistic":
        terms = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
        )
        fifth = ShuffleSplit(1, test_size=0.2, random_state=0)
        search = GridSearchCV(LogisticRegression(solver="newton-cg"), {"C": [3, 30, 300]}, cv=fifth)
        search.fit(terms.fit_transform(data.X.iloc[:, 0]), data.y)
        return search, terms.transform(data.queries.iloc[:, 0])
    both, rows = for_trees(pd.concat([data.X, data.queries])), len(data.y)
    texts = list(both.select_dtypes("str"))
    if method == "catboost":
        import catboost

        kind = catboost.CatBoostRegressor if is_quantity else catboost.CatBoostClassifier
        model = kind(verbose=0, thread_count=THREADS, allow_writing_files=False, cat_features=texts)
    elif method == "lightgbm":
        import lightgbm

        kind = lightgbm.LGBMRegressor if is_quantity else lightgbm.LGBMClassifier
        model = kind(verbose=-1, n_jobs=THREADS)
        both = both.astype(dict.fromkeys(texts, "category")).set_axis(range(both.shape[1]), axis=1)
    else:
        kind = RandomForestRegressor if is_quantity else RandomForestClassifier
        model = kind(random_state=0, n_jobs=THREADS)
        both = both.assign(**{name: pd.factorize(both[name], sort=True)[0] for name in texts})
    return model.fit(both[:rows], data.y), both[rows:]


def score(method: str, data: Split, is_quantity: bool) -> dict[str, float]:
    started = time.perf_counter()
    model, queries = fitted(method, data, is_quantity)
    predicted = model.predict(queries) if is_quantity else model.predict_proba(queries)
    seconds, classes = time.perf_counter() - started, None if is_quantity else model.classes_
    result = {"loss": loss(data.truth, predicted, classes), "seconds": seconds}
    if not is_quantity:
        result["error"] = 100 * np.mean(classes[predicted.argmax(axis=1)] != data.truth)
    elif method == "learned":
        low, high = model.predict_interval(queries, 0.9).T
        is_held = (low <= data.truth) & (data.truth <= high)
        thirds = [is_held[rows].mean() for rows in np.array_split(predicted.argsort(), 3)]
        result |= {"coverage": 100 * is_held.mean(), "third": 100 * min(thirds)}
    return result


def run(given: argparse.Namespace, tables: list[str], kept: dict[str, Any]) -> None:
    task, is_quantity = given.what, given.what == "regression"
    most, warm = None if task in ("whole", "text") else 3000, set()
    for name in tables:
        table = load(given.path, "classification" if task == "whole" else task, name)
        for seed in given.seeds:
            for method in given.methods:
                if (key := f"{task} {name} {method} {seed}") in kept:
                    continue
                if method not in warm and method in ("learned", "lightgbm", "forest"):
                    score(method, split(table[:400], 0), is_quantity)  # Imports and loads code.
                    warm.add(method)
                kept[key] = score(method, split(table, seed, most), is_quantity)
                if given.untimed:
                    del kept[key]["seconds"]
                given.keep.write_text(json.dumps(read(given.keep) | {key: kept[key]}))


def read(keep: Path) -> dict[str, Any]:
    return json.loads(keep.read_text()) if keep.exists() else {}


def means(kept: dict[str, Any], task: str) -> pd.DataFrame:
    """[table, (figure, method)]: the mean over the splits that the peer was scored on."""
    frame = pd.DataFrame(kept.values(), pd.MultiIndex.from_tuples(map(str.split, kept)))
    peer = "logistic" if task == "text" else "catboost"
    frame = frame[[f"{task} {name} {peer} {seed}" in kept for _, name, _, seed in frame.index]]
    return frame.loc[task].groupby(level=[0, 1]).mean().unstack().dropna(axis=1, how="all")


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean())


def report(results: pd.DataFrame, task: str) -> None:
    if task == "text":
        print(results[["error", "loss"]].round(3))
        return
    losses, seconds = results["loss"], results["seconds"]
    ratios = losses.div(losses["catboost"], axis=0)
    others = [each for each in ("lightgbm", "forest") if each in ratios]
    page = pd.DataFrame({"loss": losses["learned"], "CatBoost's": losses["catboost"]})
    page = page.map("{:.4g}".format).assign(ratio=ratios["learned"].map("{:.3f}".format))
    for method in others:
        page[f"{TITLES[method]}'s ratio"] = ratios[method].map("{:.2f}".format)
    speeds = seconds["catboost"] / seconds["learned"]
    page["seconds"] = seconds["learned"].map("{:.2f}".format)
    page["CatBoost's seconds"] = seconds["catboost"].map("{:.1f}".format)
    if task == "regression":
        page["90% interval holds"] = results["coverage", "learned"].map("{:.1f}".format)
        page["in the worst third"] = results["third", "learned"].map("{:.1f}".format)
    is_held_back = page.index.isin(HELD_BACK.split())
    print("| table |", " | ".join(page), "|\n|---|" + "--:|" * page.shape[1])
    for (name, cells), mark in zip(page.iterrows(), is_held_back, strict=True):
        print(f"| {name}{' †' * bool(mark)} |", " | ".join(cells), "|")
    parts = {"All": slice(None), "Design": ~is_held_back, "Held back †": is_held_back}
    print("\n| tables | loss ratio | worst | times as fast | worst |\n|---|--:|--:|--:|--:|")
    for title, part in parts.items():
        own, speed = ratios["learned"][part], speeds[part]
        figures = f"{geometric_mean(own):.3f} | {own.max():.3f} | {geometric_mean(speed):.1f}"
        print(f"| {title} | {figures} | {speed.min():.1f} |")
    print(*(f"{TITLES[each]}: {geometric_mean(ratios[each]):.3f}" for each in others))


def chart(kept: dict[str, Any], path: str) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "dualform", "font.size": 9}
    titles = {"classification": "Classes", "whole": "Whole tables", "regression": "Quantities"}
    figure, panels = plt.subplots(1, 3, figsize=(9.6, 3.4), layout="constrained", sharey=True)
    for panel, (task, title) in zip(panels, titles.items(), strict=True):
        results = means(kept, task)
        ratios = results["loss"].div(results["loss", "catboost"], axis=0)
        for method, colour in zip(TITLES, ["#0072B2", "#D55E00", "#009E73", "#777"], strict=True):
            x, y = results["seconds", method], ratios[method]
            panel.scatter(x, y, 9, colour, alpha=0.35, linewidths=0)
            centre = geometric_mean(x), geometric_mean(y)
            panel.scatter(*centre, 70, colour, edgecolors="white", label=TITLES[method], zorder=3)
        panel.set(xscale="log", yscale="log", xlabel="Seconds to fit and predict")
        panel.set_title(f"{title} ({'RMSE' if task == 'regression' else 'log loss'})")
        panel.set_yticks([0.5, 0.7, 1, 1.5, 2, 3], ["0.5", "0.7", "1", "1.5", "2", "3"])
        panel.xaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Loss over CatBoost's (lower is better)")
    panels[1].legend(title="Geometric mean, and each table", loc="lower center", ncols=2)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*TABLES, "chart"])
    parser.add_argument("path")
    parser.add_argument(
        "--methods", nargs="*", choices=[*TITLES, "logistic"], help="none: only report"
    )
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    parser.add_argument("--keep", type=Path, default=Path("learned-results.json"))
    parser.add_argument("--design", action="store_true")
    parser.add_argument("--untimed", action="store_true", help="for a busy machine: losses only")
    given = parser.parse_args()
    if given.what == "chart":
        chart(read(given.keep), given.path)
        raise SystemExit
    print(machine())
    if given.methods is None:
        given.methods = ["learned", "logistic"] if given.what == "text" else list(TITLES)
    names = given.tables or TABLES[given.what].split()
    names = [name for name in names if not (given.design and name in HELD_BACK.split())]
    run(given, names, read(given.keep))
    if len(given.methods) != 1:
        report(means(read(given.keep), given.what).loc[names], given.what)
