"""After `dualform compile`, nothing is left to compile."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dualform
from dualform import compiled
from dualform.cli import compile, compile_examples

SOURCES = list(Path(dualform.__file__).parent.rglob("*.py"))
SCRIPT = """
import json, numpy as np, dualform
from scipy import sparse
from dualform.cli.compile import compile_loops
from dualform.compiled import loops

def signatures():
    return {loop.__name__: len(loop.signatures) for loop in loops if loop.signatures}

compile_loops()
called = {name for loop in loops for name in loop.py_func.__code__.co_names}
before = signatures()
X, y = np.random.default_rng(1).normal(size=(50, 200)), np.arange(50) % 4
X.flags.writeable = y.flags.writeable = False
for table in X, np.asfortranarray(X, np.float32), sparse.csc_matrix(X * (X > 2)):
    for kernel in "poly", "laplacian", "sigmoid":
        dualform.NuSVC(kernel=kernel, probability=True).fit(table, y).predict_proba(X)
        dualform.KernelPerceptron(kernel, cache_size=0.01).fit(table, y).predict(table[:1])
        dualform.GridSearchCV(dualform.SVR(kernel=kernel), {"C": [1, 9]}).fit(table, y)
print(json.dumps([before, signatures(), sorted(called)]))
"""


def test_it_reaches_every_loop_with_every_type():
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert "The code is kept under" in ended.stdout, ended.stderr
    before, after, called_by_loops = json.loads(ended.stdout.splitlines()[-1])
    text = "".join(path.read_text(encoding="utf-8") for path in SOURCES)
    defined = re.findall(r"^@compiled\w*\ndef (\w+)", text, re.MULTILINE)
    assert len(defined) > 40
    assert set(defined) - set(before) - set(called_by_loops) == set()
    assert after == before


def test_it_fails_if_the_code_cannot_be_kept(monkeypatch):
    monkeypatch.setattr(compile_examples, "EXAMPLES", {})
    monkeypatch.setattr(compiled, "unsaved", [PermissionError("No room")])
    with pytest.raises(dualform.InputError, match=r"No room\. Set NUMBA_CACHE_DIR"):
        compile.compile_loops()


def test_only_two_modules_import_numba():
    imports = re.compile(r"^\s*(from|import) (numba|llvmlite)\b", re.MULTILINE)
    users = {path.name for path in SOURCES if imports.search(path.read_text(encoding="utf-8"))}
    assert users == {"compiled.py", "vectors.py"}
