"""Time `dualform explain svm` on thirty points, against a target of five seconds.

Each figure is the whole command in a fresh process: start-up, solving, verifying and printing.

    python benchmarks/exact.py
"""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from random import Random

TARGET_SECONDS = 5
POINTS = 30
REPEATS = 3

Case = tuple[str, list[list[str]], list[int], int]


def cases() -> Iterator[Case]:
    """A name, points, labels and the degree of (⟨x,y⟩ + 1)^degree."""
    random = Random(0)

    def table(dim: int, digits: int) -> list[list[str]]:
        return [[f"{random.uniform(-9, 9):.{digits}f}" for _ in range(dim)] for _ in range(POINTS)]

    plane, alternating = table(2, 0), [1, -1] * (POINTS // 2)
    sides = [1 if int(a) + 2 * int(b) > 0 else -1 for a, b in plane]
    rails = [[str(label), str(i // 2)] for i, label in enumerate(alternating)]
    roots = [[f"{a}+{random.randint(1, 3)}√2" for a in row] for row in table(5, 0)]
    yield "Integers in the plane, linear", plane, sides, 1
    yield "Every point on the margin, linear", rails, alternating, 1
    yield "Not separable, linear", table(2, 2), alternating, 1
    yield "Two decimals, random labels, degree 7", table(2, 2), alternating, 7
    yield "15 decimals, 30 coordinates, linear", table(30, 15), alternating, 1
    yield "a + b√2, 5 coordinates, degree 3", roots, alternating, 3


def run_command(points: list[list[str]], labels: list[int], degree: int) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    arguments = [",".join([*row, str(label)]) for row, label in zip(points, labels, strict=True)]
    kernel = ["--degree", str(degree), "--coef0", "1"] if degree > 1 else []
    command = [sys.executable, "-m", "dualform", "explain", "svm", *arguments, *kernel]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout is not None
        output = process.stdout.read().decode()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start
    if "(KKT) conditions" not in output and "A weighted mean" not in output:
        raise RuntimeError(output)
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Median of {REPEATS} runs; the target is {TARGET_SECONDS} s.\n")
    print("| 30 points | Time | Peak memory |\n|---|---|---|")
    slowest = 0.0
    for name, *problem in cases():
        times, peaks = zip(*(run_command(*problem) for _ in range(REPEATS)), strict=True)
        seconds = statistics.median(times)
        slowest = max(slowest, seconds)
        print(f"| {name} | {seconds:.1f} s | {max(peaks):.0f} MB |", flush=True)
    sys.exit(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
