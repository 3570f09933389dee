import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse
from sklearn import preprocessing, svm
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from dualform import (
    SVC,
    GradientFeatures,
    KernelNeighborsClassifier,
    KernelPerceptron,
    KernelRidgeClassifier,
    TableEncoder,
    VirtualSupportVectors,
    load_model,
    save_model,
)
from dualform.errors import InputError
from dualform.kernels import Gaussian, Laplace, Linear, Polynomial
from dualform.learners.base import State
from dualform.models import storage
from dualform.models.encoding import decode, encode
from dualform.models.members import Members, read_member

IRIS = load_iris()
X, Y = IRIS.data, np.array(["Müller", "NA", "猫"])[IRIS.target]
WIDE = sparse.hstack([X, sparse.csr_array((150, 500))], "csr")
FRAME = pd.DataFrame(X, columns=IRIS.feature_names)
SCALERS = ["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer"]
COMBINED = 2 * Gaussian(0.5) + Laplace(0.1) * Polynomial(2, Fraction(1, 3), 1) + Linear()
LEARNERS = [KernelPerceptron, SVC, KernelRidgeClassifier, KernelNeighborsClassifier]
CASES = [
    *((learner(), X, Y) for learner in LEARNERS),
    *((learner(kernel=COMBINED), X, IRIS.target == 1) for learner in LEARNERS),
    *((learner(kernel="precomputed"), X @ X.T, IRIS.target - 1) for learner in LEARNERS),
    *((learner(kernel="linear"), WIDE, Y) for learner in LEARNERS),
    (KernelPerceptron(multiclass="ovo", average=True, random_state=np.random.RandomState(1)), X, Y),
    (SVC(C=np.inf, class_weight={0: 2.0, 1: 1.0}), X[:100], IRIS.target[:100]),
    (SVC(multiclass="ovr", gamma=np.float32(0.3)), FRAME, pd.Series(Y, dtype=object)),
    (KernelNeighborsClassifier(np.int64(3), weights="distance"), X, Y),
    (make_pipeline(TableEncoder(categorical_features=(3,)), "passthrough", SVC()), X.round(), Y),
    (VirtualSupportVectors(make_pipeline(GradientFeatures(cells=2), SVC()), (2, 2)), X, Y),
    (make_pipeline(PCA(2, whiten=True), make_pipeline(SVC())), X, Y),
    (make_pipeline(preprocessing.StandardScaler().set_output(transform="pandas"), SVC()), FRAME, Y),
    *((make_pipeline(getattr(preprocessing, name)(), SVC()), X, Y) for name in SCALERS),
]


def assert_same(loaded, saved):
    """Every attribute, so that one which a learner gains cannot be left out of its file."""
    if isinstance(saved, BaseEstimator | State):
        assert type(loaded) is type(saved)
        if type(saved).__module__.startswith("dualform") or isinstance(saved, Pipeline):
            assert_same(vars(loaded), vars(saved))
    elif is_dataclass(saved):
        assert_same(*([getattr(own, f.name) for f in fields(saved)] for own in (loaded, saved)))
    elif isinstance(saved, dict):
        assert loaded.keys() == saved.keys()
        assert_same([loaded[key] for key in saved], list(saved.values()))
    elif isinstance(saved, list | tuple):
        assert type(loaded) is type(saved)
        for pair in zip(loaded, saved, strict=True):
            assert_same(*pair)
    elif sparse.issparse(saved):
        assert_same(loaded.toarray(), saved.toarray())
    elif isinstance(saved, np.random.RandomState):
        assert_same(loaded.get_state(), saved.get_state())
    else:
        np.testing.assert_array_equal(loaded, saved, strict=isinstance(saved, np.ndarray))


@pytest.fixture
def path(tmp_path):
    save_model(SVC().fit(X, Y), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change=lambda document: None, **members):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    change(document := json.loads(content["model.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in (content | {"model.json": json.dumps(document)} | members).items():
            archive.writestr(name, member)


def test_every_learner_predicts_identically_in_a_new_process(tmp_path):
    expected = []
    for number, (model, rows, labels) in enumerate(CASES):
        model = clone(model).fit(rows, labels)
        save_model(model, tmp_path / f"{number}.model")
        assert_same(load_model(tmp_path / f"{number}.model"), model)
        expected.append((model.predict(rows), model.decision_function(rows)))
    script = """
import pickle, sys, dualform
tables = pickle.load(sys.stdin.buffer)
models = [(dualform.load_model(f"{n}.model"), X) for n, X in enumerate(tables)]
pickle.dump([(m.predict(X), m.decision_function(X)) for m, X in models], sys.stdout.buffer)
"""
    tables = pickle.dumps([rows for _, rows, _ in CASES])
    command = [sys.executable, "-W", "error::UserWarning", "-c", script]
    done = subprocess.run(command, input=tables, cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    assert_same(pickle.loads(done.stdout), expected)


def test_a_stream_goes_on_after_loading(tmp_path):
    model = KernelPerceptron(average=True).partial_fit(X[::2], Y[::2], classes=Y)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model").partial_fit(X[1::2], Y[1::2])
    assert_same(loaded, model.partial_fit(X[1::2], Y[1::2]))


LEAVES = st.none() | st.booleans() | st.integers() | st.text() | st.floats(allow_nan=False)


@given(
    st.recursive(
        LEAVES | st.fractions(),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(LEAVES, inner),
        max_leaves=8,
    )
)
def test_plain_values_survive_strict_json(value):
    text = json.dumps(encode(value, Members()), allow_nan=False)
    assert repr(decode(json.loads(text), None, {})) == repr(value)


def archived(value):
    """The value after storing, and the arrays that were written for it."""
    node = encode(value, members := Members())
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        members.write(archive)
        read = partial(read_member, archive)
        return decode(node, read, {}), [read(k) for k in range(len(archive.namelist()))]


@given(
    st.lists(
        arrays.arrays(
            st.sampled_from(["f8", "f4", ">i8", "U2", "?"]),
            st.sampled_from([(), (0,), (3,), (0, 8), (5, 0), (4, 8), (6, 8), (2, 2, 4)]),
        ),
        max_size=4,
    ),
    st.booleans(),
)
def test_arrays_come_back_to_the_bit_and_apart(tables, transposed):
    tables = [table.T if transposed else table for table in tables] * 2
    found, _ = archived(tables)
    for loaded, saved in zip(found, tables, strict=True):
        assert (loaded.dtype, loaded.shape) == (saved.dtype, saved.shape)
        assert loaded.tobytes() == saved.tobytes()
    assert not any(map(np.shares_memory, found, found[len(found) // 2 :]))


def test_no_row_is_stored_twice():
    rows = np.random.default_rng(0).normal(size=(50, 6))
    found, written = archived([rows[:30], rows[20:], rows[[1, 1, 40]]])
    np.testing.assert_array_equal(found[2], rows[[1, 1, 40]])
    assert [each.shape for each in written if each.dtype == float] == [rows.shape]


def test_rows_of_categories_are_stored_compactly(tmp_path):
    codes = np.random.default_rng(0).integers(6, size=(1000, 12))
    model = KernelNeighborsClassifier().fit(np.eye(6)[codes].reshape(1000, -1), codes[:, 0])
    save_model(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 8 * 1000 * 72 / 10


class Subclass(SVC):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(kernel=lambda A, B: A @ B.T), "holds a function"),
        (KernelNeighborsClassifier(weights=np.ones_like), "holds a function"),
        (GridSearchCV(SVC(), {"C": [1]}, cv=2), "Save its best_estimator_"),
        (svm.SVC(), r"sklearn\.svm.* cannot be saved"),
        (Subclass(), "Subclass cannot be saved"),
        (preprocessing.StandardScaler(), "A model is a classifier"),
    ],
)
def test_what_cannot_be_saved_is_named_and_leaves_no_file(model, message, tmp_path):
    with pytest.raises(InputError, match=message):
        save_model(model.fit(X, Y), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_an_unfitted_model_is_refused(tmp_path):
    for model in (SVC(), make_pipeline(TableEncoder(), SVC())):
        with pytest.raises(ValueError, match="not fitted"):
            save_model(model, tmp_path / "model")


def test_a_file_is_replaced_only_by_force_and_only_whole(path, monkeypatch):
    before, other = path.read_bytes(), KernelRidgeClassifier().fit(X, Y)
    with pytest.raises(InputError, match=r"exists.*force=True"):
        save_model(other, path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(np.lib.format, "write_array", lambda *_, **__: 1 / 0)
        save_model(other, path, force=True)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
    save_model(other, path, force=True)
    assert_same(load_model(path), other)


def test_one_model_always_gives_the_same_bytes(path):
    save_model(load_model(path), path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


def test_damage_anywhere_is_refused_or_harmless(path):
    content, model = path.read_bytes(), load_model(path)
    refused = 0
    for place in range(2, len(content), 23):
        path.write_bytes(content[:place])
        with pytest.raises(InputError, match="damaged or incomplete"):
            load_model(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x15]) + content[place + 1 :])
        try:
            assert_same(load_model(path), model)  # Such as a changed date.
        except InputError:
            refused += 1
    assert refused > 0.8 * len(content) / 23


def edit(*keys, to):
    def change(node):
        for key in keys[:-1]:
            node = node[key]
        node[keys[-1]] = to

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edit("format", to=storage.FORMAT + 1), "newer than this release reads.*upgrade"),
        (edit("format", to="one"), "damaged"),
        (edit("content", to="other"), "not a Dualform model"),
        (edit("model", "class", to="os.system"), "'os.system', which only a newer release knows"),
        (edit("model", "params", "nu", to=1), "'SVC.nu', which only a newer"),
        (edit("model", "state", "predict", to=1), "'SVC.predict', which only a newer"),
        (edit("model", "state", "pairwise", to={"eval": "1"}), "damaged"),
        (edit("model", "state", "n_features_in", to=3), "damaged.*do not agree"),
        (edit("model", "state", "coef", "csr", 1, to=1), "damaged"),
        (edit("model", "state", to={}), "damaged"),
        (edit("model", to=7), "damaged"),
    ],
)
def test_newer_and_edited_files(change, message, path):
    rewrite(path, change)
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_options_of_another_scikit_learn_matter_only_when_on(path):
    save_model(model := make_pipeline(SVC()).fit(X, Y), path, force=True)
    rewrite(path, edit("model", "params", "novelty", to=False))
    assert_same(load_model(path), model)
    rewrite(path, edit("model", "params", "novelty", to=True))
    with pytest.raises(InputError, match=r"Pipeline\.novelty"):
        load_model(path)


def test_a_pickle_is_never_loaded(path):
    np.save(member := io.BytesIO(), np.array(list(np.unique(Y)), dtype=object))
    rewrite(path, **{"0.npy": member.getvalue()})
    with pytest.raises(InputError, match=r"damaged.*allow_pickle"):
        load_model(path)
    path.write_bytes(pickle.dumps(SVC().fit(X, Y)))
    with pytest.raises(InputError, match="not a Dualform model"):
        load_model(path)


def test_other_files(tmp_path):
    np.savez(tmp_path / "table.npz", X=X)
    (tmp_path / "empty").touch()
    for name in ("table.npz", "empty"):
        with pytest.raises(InputError, match="not a Dualform model"):
            load_model(tmp_path / name)
    with pytest.raises(InputError, match="There is no model file"):
        load_model(tmp_path / "absent")
