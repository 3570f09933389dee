"""Time and peak memory on Fashion-MNIST as the rows grow, beside the peers and the BLAS limit.

Usage: python benchmarks/scaling.py [--sizes 6000 20000 60000] [--results FILE] [--chart PNG]

Each learner runs in a process of its own: it trains on the first rows, with pixels divided by
255, and predicts all 10,000 test rows. The time covers those two steps, and the memory the whole
process. With --results, figures are added to that file, so that sizes can be run one by one.
"""

import argparse
import gzip
import json
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import in_process, machine

LEARNERS = {
    "Dualform SVC": ("dualform", "SVC", {"C": 10}),
    "Dualform perceptron": ("dualform", "KernelPerceptron", {"average": True, "max_iter": 5}),
    "scikit-learn-intelex": ("sklearnex.svm", "SVC", {"C": 10}),
    "scikit-learn": ("sklearn.svm", "SVC", {"C": 10}),
}
LIMIT = "Whole Gram matrix at BLAS speed"
PIXELS = 784
Results = dict[str, dict[str, dict[str, float]]]  # By learner, then size, then quantity.


def read(folder: Path, part: str, rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    def cells(name: str, header: int) -> np.ndarray:
        content = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    images = cells("images-idx3", 16).reshape(-1, PIXELS)
    return images[:rows] / 255, cells("labels-idx1", 8)[:rows]


def measure(learner: str, folder: Path, rows: int) -> dict[str, float]:
    module, name, params = LEARNERS[learner]
    model = getattr(import_module(module), name)(**params)
    (X, y), (queries, truth) = read(folder, "train", rows), read(folder, "t10k")
    started = time.perf_counter()
    model.fit(X, y)
    fitted = time.perf_counter()
    right = 100 * float((model.predict(queries) == truth).mean())
    return {"fit": fitted - started, "seconds": time.perf_counter() - started, "right": right}


def product_rate() -> float:
    """Floating-point operations a second, at best, in a large float64 product on all cores."""
    left, right = np.random.default_rng(0).random((2, 4000, PIXELS))
    out, best = np.empty((4000, 4000)), np.inf
    for _ in range(5):
        started = time.perf_counter()
        np.matmul(left, right.T, out=out)
        best = min(best, time.perf_counter() - started)
    return 2 * out.size * PIXELS / best


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = {"seconds": "Fit and predict (s)", "gigabytes": "Peak memory (GB)"}
    for axes, (quantity, label) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, marker in zip([*LEARNERS, LIMIT], "osD^ ", strict=True):
            sizes = sorted(map(int, results.get(name, {})))
            style = {"color": "grey", "linestyle": "--"} if name == LIMIT else {"marker": marker}
            values = [results[name][str(size)][quantity] for size in sizes]
            axes.loglog(sizes, values, label=name, **style)
        axes.set(xlabel="Training rows", ylabel=label)
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--sizes", type=int, nargs="*", default=[6000, 20000, 60000])
    parser.add_argument("--learners", nargs="*", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--results", type=Path, help="a JSON file to add the figures to")
    parser.add_argument("--chart", type=Path, help="the image to draw")
    parser.add_argument("--only", choices=LEARNERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        print(json.dumps(measure(arguments.only, arguments.data, arguments.sizes[0])))
        return
    saved, rate = arguments.results, product_rate()
    results: Results = json.loads(saved.read_text()) if saved and saved.exists() else {}
    print(f"{machine()}; {rate / 1e9:.0f} GFLOP/s")
    for size in arguments.sizes:
        limit = {"seconds": size**2 * PIXELS / rate, "gigabytes": 8 * size**2 / 2**30}
        results.setdefault(LIMIT, {})[str(size)] = limit
        print(f"{size:,} rows. {LIMIT}: {limit['seconds']:.1f} s, {limit['gigabytes']:.1f} GB")
        for learner in arguments.learners:
            process = in_process(
                __file__, "--only", learner, "--data", arguments.data, "--sizes", size
            )
            result = json.loads(process.output) | {"gigabytes": process.gigabytes}
            results.setdefault(learner, {})[str(size)] = result
            print(
                f"  {learner}: {result['seconds']:.1f} s ({result['fit']:.1f} s to fit), "
                f"{result['gigabytes']:.2f} GB, {result['right']:.2f}% right",
                flush=True,
            )
            if saved:
                saved.write_text(json.dumps(results, indent=1))
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
