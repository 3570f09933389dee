"""Estimates and progress, on made-up times. `benchmarks/estimates.py` holds them to real ones."""

import time

import numpy as np
import pytest
from reference.plans import plan_for

from dualform import run_study
from dualform.methods import plan
from dualform.resources import Resources, Workers
from dualform.resources.activity import tell
from dualform.selection import progress
from dualform.selection.estimate import seconds_of
from dualform.selection.runner import LocalRunner, Machines
from dualform.selection.tuning import Memory, Tuning

pytestmark = pytest.mark.filterwarnings("ignore::dualform.errors.DualformWarning")
ONE_THREAD = Machines(1, Resources(Workers(1), 2**30))


def table(rows):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    return X, X[:, 0] > 0


def job(rows):
    """Three runs of two widths, with five folds and a final fit."""
    planned = plan_for(*table(rows), {"svm": {"gamma": [1, 9]}}, runs=3)
    return planned.design, Tuning(planned.design, *planned.methods, Memory()).likely_units()


@pytest.mark.parametrize("power", [1.6, 2.0])
def test_the_growth_of_the_samples_times_is_carried_on(power, monkeypatch):
    def cost(design, team, number):
        rows = len(design.splits.training(0, number))
        return team.params[0]["gamma"] * (0.001 + 1e-7 * rows**power)

    def run(self, units, finish, advance):
        sampled.append(len(self._design))
        for unit in units:
            seconds = cost(self._design, unit.team, *unit.numbers)
            finish(unit, {"fit_seconds": seconds, "fit_shared_seconds": 0})

    monkeypatch.setattr(LocalRunner, "run", run)
    (design, units), sampled = job(40_000), []
    found = seconds_of(design, units, ONE_THREAD)
    real = [sum(cost(design, unit.team, number) for number in range(6)) for unit in units]
    assert [found[unit] for unit in units] == pytest.approx(real, rel=0.05)
    assert max(sampled) < 21_000
    spread = seconds_of(design, units, ONE_THREAD._replace(number=4))
    assert sum(spread.values()) == pytest.approx(sum(real) / 4, rel=0.05)


def test_only_a_large_table_is_timed_and_that_changes_no_result(capsys):
    options = {"methods": {"knn": {"n_neighbors": 3}}, "runs": 1, "folds": 2}
    run_study(*table(200), **options, progress=True)
    assert "Estimated time" not in capsys.readouterr().err
    timed = run_study(*table(2600), **options, progress=True)
    assert "Estimated time" in (said := capsys.readouterr().err) and "quicker" not in said
    assert timed.summary == run_study(*table(2600), **options).summary


def test_a_long_wait_names_the_quicker_choices_before_any_fit(monkeypatch, capsys):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(plan, "seconds_of", lambda _, units, __: dict.fromkeys(units, 600.0))
    monkeypatch.setattr(LocalRunner, "run", stop)
    with pytest.raises(KeyboardInterrupt):
        run_study(*table(25_000), methods={"svm": {"gamma": 1}}, progress=True)
    said = capsys.readouterr().err
    assert all(part in said for part in ("about 3 hours", "svm-local", "runs=2", "per_class=1000"))


def test_the_time_left_weighs_each_fit_by_its_cost():
    units = job(100)[1]
    cheap, dear = units[::2], units[1::2]
    forecast = progress.Forecast(units, dict.fromkeys(cheap, 10.0) | dict.fromkeys(dear, 90.0))
    for done, unit in enumerate(cheap, 1):
        forecast.record(unit, unit.size, 10, now=10 * done)
    assert forecast.left(30) == pytest.approx(270)  # Counting fits would say 30.
    forecast.record(dear[0], dear[0].size, 200, now=230)
    assert forecast.left(240) == pytest.approx(390)
    assert forecast.left(1000) is None


def test_a_long_fit_says_how_far_it_has_come(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_TO_FIRST_LINE", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(progress, "_SECONDS_OF_A_LONG_FIT", 0)
    said, deadline = "", time.monotonic() + 300
    with progress.progress_of(job(100)[1], None, shown=True):
        while "(3 of 8 cells)" not in said and time.monotonic() < deadline:
            tell("3 of 8 cells", 3 / 8)
            time.sleep(0.01)
            said += capsys.readouterr().err
    assert "0 of 36 fits" in said and "(3 of 8 cells)" in said
