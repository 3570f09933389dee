"""This checkout's `SVC(C=10)` beside another's, such as a release's, on the suite.

Usage: python benchmarks/versions.py FOLDER OTHER_CHECKOUT [TABLE …]

A change of a few percent is less than a machine drifts in a minute. So each checkout has a process
of its own, the two take turns on each table, and the shortest fit and prediction of each counts.
"""

import multiprocessing
import statistics
import sys
import time
from pathlib import Path

from harness import machine, own_peak
from suite import SUITE, Split, load, split

TURNS, SECONDS_PER_TURN = 5, 0.05


def use(checkout: Path) -> None:
    sys.path.insert(0, str(checkout.resolve() / "src"))


def shortest(data: Split) -> float:
    from dualform import SVC

    seconds: list[float] = []
    while sum(seconds) < SECONDS_PER_TURN:
        started = time.perf_counter()
        SVC(C=10).fit(data.X, data.y).predict(data.queries)
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def main() -> None:
    folder, other, *names = sys.argv[1:]
    print(machine())
    spawn, ratios = multiprocessing.get_context("spawn"), {}
    with (
        spawn.Pool(1, use, (Path(__file__).parents[1],)) as ours,
        spawn.Pool(1, use, (Path(other),)) as theirs,
    ):
        for name in names or SUITE:
            data = split(*load(folder, name))
            turns = [[own.apply(shortest, (data,)) for own in (ours, theirs)] for _ in range(TURNS)]
            new, old = map(min, zip(*turns, strict=True))
            ratios[name] = new / old
            print(f"{name:20}{1000 * new:10.2f} ms{1000 * old:10.2f} ms{ratios[name]:7.2f}")
        peaks = ours.apply(own_peak), theirs.apply(own_peak)
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios, key=ratios.get)
    print(
        f"Time over the other's: geometric mean {mean:.3f}; worst {ratios[worst]:.2f}, on {worst}"
    )
    print("Peak memory: {:.2f} GB, and the other's {:.2f} GB".format(*peaks))


if __name__ == "__main__":
    main()
