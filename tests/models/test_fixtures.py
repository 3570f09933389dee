"""Files that earlier releases wrote must open for good. Add fixtures, and never rewrite one.

Beside each NAME.model, NAME.json names or lists some rows, and holds what the model gave for them
when it was written. The tables are random numbers.
"""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from dualform import load_model
from dualform.models.kinds import KINDS
from dualform.models.storage import FORMAT
from dualform.models.table_model import TableModel
from dualform.models.upgrades import FORMAT_1

FOLDER = Path(__file__).parents[1] / "fixtures/models"
MODELS = sorted(FOLDER.glob("format-*/*.model"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_predicts_as_when_it_was_written(path):
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    if "queries" in expected:  # Another method than predict is what counts.
        answers = getattr(load_model(path), expected["method"])(expected["queries"])
        # The learned kernel of format 2 sums in single precision, in its processor's own order.
        close = 1e-4 if "format-2/learned" in path.as_posix() else 1e-9
        np.testing.assert_allclose(answers, expected["answers"], rtol=close, atol=close / 1000)
        return
    model = TableModel.of(load_model(path))
    rows = FOLDER / expected["rows"]
    assert model.predict(rows).tolist() == expected["labels"]
    confidences = np.array(expected["confidences"])
    scores = np.diff(confidences)[:, 0] / 2 if confidences.shape[1] == 2 else confidences
    np.testing.assert_allclose(model.decision_function(rows), scores, rtol=1e-9, atol=1e-12)
    if "probabilities" in expected:
        np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], rtol=1e-7)


def test_every_format_and_every_class_has_a_fixture():
    formats, classes = set(), set()
    for path in MODELS:
        with zipfile.ZipFile(path) as archive:
            document = archive.read("model.json").decode()
        formats.add(json.loads(document)["format"])
        classes.update(re.findall(r'"class": "(\w+)"', document))
    assert formats == set(range(1, FORMAT + 1)) and classes == {*KINDS, *FORMAT_1}
