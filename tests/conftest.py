import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from sklearn.datasets import load_digits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def usps_folder():
    folder = Path(os.environ.get("DUALFORM_DATA", ""))
    if not (folder / "zipcombo.dat").is_file():
        reason = "the USPS files are absent: set DUALFORM_DATA to the folder of zipcombo.dat"
        if os.environ.get("DUALFORM_REQUIRE_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder.resolve()


@pytest.fixture
def run_dualform(tmp_path):
    """Run the real command in a fresh process, in the test's own folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "dualform", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def digits():
    """Four digits that are easily confused, so that every method makes mistakes."""
    X, y = load_digits(return_X_y=True)
    rows = [row for row in range(len(y)) if y[row] in (1, 3, 8, 9)][-200:]
    return X[rows][:, 16:40], y[rows]
