from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from dualform import (
    SVC,
    TableEncoder,
    VirtualSupportVectors,
    load_data,
    load_model,
    save_model,
    train,
)
from dualform.errors import DualformWarning, InputError
from dualform.models import table_model
from dualform.models.table_model import TableModel

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "mass": GENERATOR.normal(900, 100, 60),
        "hue": GENERATOR.choice(["blue", "grün", "red"], 60),
        "kind": GENERATOR.choice(["elm", "oak", "yew"], 60),
    }
)


@pytest.fixture
def models(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    data = load_data(tmp_path / "t.csv")
    pipeline = make_pipeline(TableEncoder(impute=False, categorical_features=(1,)), SVC()).fit(
        *data
    )
    save_model(pipeline, tmp_path / "model", data=data)
    return load_model(tmp_path / "model"), pipeline.decision_function(data.X)


def test_every_form_of_the_same_rows_scores_alike(models, tmp_path):
    model, expected = models
    chosen = (FRAME.hue != "blue").to_numpy()  # Loaded alone, these number their hues differently.
    rows, path = FRAME[chosen], tmp_path / "new.csv"
    rows[["hue", "mass", "kind"]].to_csv(path, index=False)
    forms = [path, str(path), load_data(path, label="kind"), rows, rows[["hue", "mass"]]]
    forms.append(rows[["hue", "mass"]].to_dict("records"))
    for form in [*forms, rows.iloc[:, :2].to_numpy(), rows.iloc[:, :2].to_numpy().tolist()]:
        np.testing.assert_allclose(model.decision_function(form), expected[chosen], rtol=1e-12)
    assert (model.predict(FRAME) == model.classes_[expected.argmax(axis=1)]).all()
    assert model.score(FRAME, FRAME.kind) == (model.predict(FRAME) == FRAME.kind).mean()


def test_doubtful_rows(models, tmp_path):
    model, _ = models
    with pytest.warns(DualformWarning, match="lacks 'pink'"):
        model.predict([[900, "pink"]])
    with pytest.raises(InputError, match="row 2, column 'mass': the value is missing"):
        model.predict(pd.DataFrame({"mass": [1, np.nan], "hue": "red"}))
    with pytest.raises(InputError, match="these rows are all numbers"):
        model.predict(load_data(tmp_path / "t.csv").X)


@pytest.mark.parametrize("method", ["learned", "svm"])
def test_records_from_several_threads_get_the_answers_of_the_whole_table(method, monkeypatch):
    model = train(FRAME, label="kind", method=method)
    expected, records = model.predict_proba(FRAME), FRAME.to_dict("records")
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda record: model.predict_proba([record])[0], records * 3))
    np.testing.assert_allclose(found, np.tile(expected, (3, 1)), atol=1e-5)
    monkeypatch.setattr(table_model, "_ROWS_AT_ONCE", 7)
    np.testing.assert_allclose(model.predict_proba(FRAME), expected, atol=1e-5)


def test_an_svm_that_is_saved_with_its_table_keeps_its_probabilities(tmp_path):
    data = load_data(FRAME[["mass", "kind"]], label="kind")
    save_model(fitted := SVC(probability=True).fit(*data), tmp_path / "model", data=data)
    found = load_model(tmp_path / "model").predict_proba(FRAME)
    np.testing.assert_array_equal(found, fitted.predict_proba(data.X))


def test_classes_may_be_called_by_fractions():
    frame = pd.DataFrame({"x": np.arange(30.0), "grade": np.repeat([0.5, 1.5, 4.0], 10)})
    model = train(frame, label="grade", task="classify", method="svm")
    assert model.predict([{"x": 3}, {"x": 15}]).tolist() == [0.5, 1.5]


def test_data_must_be_the_training_table(tmp_path):
    with pytest.raises(InputError, match="fitted on 1 feature, but digits has 64"):
        save_model(SVC().fit([[0], [1]], [0, 1]), tmp_path / "model", data=load_data("digits"))


def test_an_image_model_has_a_confidence_for_each_class_and_knows_its_shape():
    X, y = GENERATOR.random((12, 6)), np.arange(12) % 4
    fitted = VirtualSupportVectors(SVC(decision_function_shape="ovo"), (2, 3)).fit(X, y)
    model = TableModel.of(fitted)
    labels, confidences = model.predict(X), model.decision_function(X)
    assert confidences.shape == (12, 4) and (labels == fitted.predict(X)).all()
    assert (model.predict(X.reshape(-1, 2, 3)) == labels).all()
    with pytest.raises(InputError, match="images of 3x2, but the model takes 2x3"):
        model.predict(X.reshape(-1, 3, 2))
