"""What the checks find on real tables, and what they cost.

    python benchmarks/checks.py FILE...          groups, and the second looks that would be taken
    python benchmarks/checks.py --compare FILE...   also the cautions, and the share of the time
    python benchmarks/checks.py --rows 1000000      the time of the checks that fit nothing

The tables are those of mixed.py and suite.py. Times are processor seconds on one thread.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from dualform import InputError, compare, load_data
from dualform.methods import plan as planning
from dualform.selection.settings import Settings
from dualform.splits.choice import choose_splitter
from dualform.study import conducting
from dualform.study.cautions import looks_at
from dualform.study.giveaways import find_giveaways
from dualform.study.outlook import Outlook
from dualform.study.significance import Resampling
from dualform.study.winner import guess
from dualform.targets.metrics import AUC, Tested


def load(path: Path) -> Any:
    try:
        return load_data(path, task="regress" if path.parent.name == "regression" else None)
    except InputError:  # Its labels are whole numbers that could be either.
        return load_data(path, task="classify" if "kddcup" in path.name else "regress")


def findings(data: Any) -> str:
    order = planning.Order("compare", data, None, None, planning.Reading(), methods="knn")
    plan = planning.plan_of(order, data, Settings(runs=1, folds=2, stratify=True))
    splitter, looks = plan.splitter, [f"{look.kind} {look.columns}" for look in looks_at(plan)]
    copies = 1 - len(np.unique(splitter.units)) / len(splitter)
    return f"{splitter.column or f'{copies:.1%} copies' * (copies > 0) or 'random'}; looks: {looks}"


def cost(data: Any) -> str:
    spent: list[float] = []

    def timed(owner: Any, name: str) -> Any:
        job = getattr(owner, name)
        return patch.object(owner, name, lambda *given: measure(lambda: job(*given), spent))

    with timed(planning, "choose_splitter"), timed(conducting, "_with_second_look"):
        result = measure(lambda: compare(data, n_jobs=1), spent)
    checks, outlook = sum(spent[:-1]), result._results.outlook
    added = f"checks {checks:.2f} s add {checks / (spent[-1] - checks):.1%}"
    return f"{added}; {outlook.method} {outlook.score:.4g}; {' '.join(outlook.alarms()[::2])}"


def measure(job: Callable[[], Any], spent: list[float]) -> Any:
    start = time.process_time()
    result = job()
    spent.append(time.process_time() - start)
    return result


def growth(rows: int) -> None:
    """On 20 columns, of which three are codes, with copies and entities, and five methods."""
    random, spent = np.random.default_rng(0), []
    who = random.integers(0, rows // 10, rows)
    table = pd.DataFrame(random.normal(size=(rows, 17))).add_prefix("x")
    table = table.assign(
        who=who, shop=random.integers(0, 99, rows), age=random.integers(0, 99, rows)
    )
    table["label"] = random.integers(0, 2, rows // 10)[who]
    data = load_data(table.iloc[random.integers(0, rows, rows)].reset_index(drop=True))
    data, splitter, _ = measure(lambda: choose_splitter(data, data.y, True, 0), spent)
    measure(lambda: find_giveaways(data.features, data.y, random), spent)
    test = splitter.hold_out(0.2, random).held_out
    truth, resampling = data.y[test], Resampling([splitter.units[test]], splitter.kind)
    tested = {name: [Tested(truth, truth, random.random((len(test), 1)))] for name in "abcde"}
    measure(lambda: Outlook.of(tested, [guess(AUC, data.y, truth)], AUC, resampling, None), spent)
    print(f"{rows:,} rows, by {splitter.column}: split, giveaway, figure", np.round(spent, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--rows", type=int, nargs="*", default=[])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for rows in given.rows:
        growth(rows)
    for path in given.files:
        data = load(path)
        print(f"{path.name}: {findings(data)}", cost(data) if given.compare else "", flush=True)


if __name__ == "__main__":
    main()
