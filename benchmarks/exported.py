"""Exported models in onnxruntime, against Dualform's own answers on held-out rows.

Usage: python benchmarks/exported.py TABLES PYTHON

PYTHON is the interpreter of an environment that has onnxruntime and lacks Dualform. Each model is
trained on 1,000 rows and asked about up to 5,000 others. One cell in fifty is a gap.
"""

import argparse
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from suite import load

import dualform
from dualform.models.export import export_onnx

RUNNER = """
import importlib.util, numpy, onnxruntime
assert importlib.util.find_spec("dualform") is None
session = onnxruntime.InferenceSession("model.onnx")
names = [output.name for output in session.get_outputs()]
numpy.savez("found.npz", **dict(zip(names, session.run(None, {"X": numpy.load("X.npy")}))))
"""
OF_CLASSES = [
    *("svm", "perceptron-poly", "perceptron-gaussian", "ridge"),
    dualform.SVC(probability=True),
    dualform.NuSVC(nu=0.1, probability=True),
    dualform.KernelPerceptron("laplacian", gamma=0.02, multiclass="ovo"),
    dualform.OneClassSVM(nu=0.1),
]
OF_QUANTITIES = ["svm-tuned", "ridge", dualform.NuSVR()]


def compared(model: Any, queries: np.ndarray, python: Path) -> str:
    with tempfile.TemporaryDirectory() as name:
        dualform.save_model(model, (folder := Path(name)) / "model")
        export_onnx(dualform.load_model(folder / "model"), folder / "model.onnx")
        np.save(folder / "X.npy", queries)
        subprocess.run([python.absolute(), "-I", "-c", RUNNER], cwd=folder, check=True)
        found = dict(np.load(folder / "found.npz"))
    if "prediction" in found:
        return f"| {np.abs(found['prediction'] - model.predict(queries)).max():.0e}"
    same = f"{np.mean(found['label'] == model.predict(queries)):.2%} | "
    if "probabilities" not in found:
        return same
    return f"{same}{np.abs(found['probabilities'] - model.predict_proba(queries)).max():.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python", type=Path)
    given, generator = parser.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore", dualform.DualformWarning)
    print("| table | model | same label | largest difference of probabilities or quantities |")
    for name, task in [("spambase", "classify"), ("satimage", "classify"), ("wind", "regress")]:
        X, y = load(given.folder, name)
        X[generator.random(X.shape) < 0.02] = np.nan
        training, held_out = np.split(generator.permutation(len(y))[:6000], [1000])
        for method in OF_CLASSES if task == "classify" else OF_QUANTITIES:
            if isinstance(method, str):
                model = dualform.train(X[training], y[training], method=method, task=task)
            else:
                model = make_pipeline(dualform.TableEncoder(), method).fit(X[training], y[training])
            print(
                f"| {name} | {method} | {compared(model, X[held_out], given.python)} |", flush=True
            )


if __name__ == "__main__":
    main()
