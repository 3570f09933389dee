"""The mixed tables: public tables with their text, gaps and dates left in, and how they are split.

docs/benchmarks.md says where each comes from. They are `FOLDER/TASK/NAME.csv.gz`, where the task
is `classification`, `regression` or `text`, and each has its answer in the column `target`.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

TABLES = {
    "classification": """adult amazon_access anneal bank_marketing coupon credit_g cylinder_bands
        eucalyptus hr_job_change marketing_campaign online_shoppers seismic_bumps sick soybean
        splice""",
    "regression": """abalone airfoil bike_hourly california fiat500 fish_toxicity insurance kin8nm
        power_plant protein seoul_bike wine_quality""",
    "whole": "adult amazon_access bank_marketing coupon hr_job_change online_shoppers",
    "text": "banking77 sms_spam",
}
# The learned kernel was designed without these. Leave them out while you change it.
HELD_BACK = """bank_marketing credit_g eucalyptus online_shoppers soybean airfoil california
    fish_toxicity protein"""


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    queries: pd.DataFrame
    truth: np.ndarray


def load(folder: Path | str, task: str, name: str) -> pd.DataFrame:
    """One row of each set of identical rows, with dates parsed."""
    path = Path(folder) / task / f"{name}.csv.gz"
    table = pd.read_csv(path, keep_default_na=False, na_values=[""]).drop_duplicates()
    for column in table.select_dtypes("str"):
        if table[column].dropna().str.match(r"\d{4}-\d\d-\d\d").all():
            table[column] = pd.to_datetime(table[column])
    return table


def split(table: pd.DataFrame, seed: int, most: int | None = 3000) -> Split:
    """Train on 70% of the rows, but at most `most`, and test on up to 5,000 others."""
    order = np.random.default_rng(seed).permutation(len(table))
    size = min(len(table) * 7 // 10, most or len(table))
    X, y = table.drop(columns="target"), table["target"].to_numpy()
    train, test = order[:size], order[size : size + 5000]
    return Split(X.iloc[train], y[train], X.iloc[test], y[test])


def for_trees(X: pd.DataFrame) -> pd.DataFrame:
    """Each date as a time, weekday, day of the year and hour, and a gap in text as a level."""
    columns: dict[str, Any] = {}
    for name, cells in X.items():
        if cells.dtype.kind == "M":
            parts = {"weekday": cells.dt.weekday, "day": cells.dt.dayofyear, "hour": cells.dt.hour}
            parts["time"] = (cells - pd.Timestamp(0)).dt.total_seconds()
            columns |= {f"{name} {part}": values for part, values in parts.items()}
        else:
            columns[name] = cells if cells.dtype.kind in "biuf" else cells.fillna("").astype(str)
    return pd.DataFrame(columns)


def loss(truth: np.ndarray, predicted: np.ndarray, classes: np.ndarray | None) -> float:
    """RMSE without classes, or else log loss over the rows whose class was trained on."""
    if classes is None:
        return float(np.sqrt(np.mean((truth - predicted) ** 2)))
    rows, columns = np.nonzero(truth[:, None] == classes)
    return float(-np.log(predicted[rows, columns].clip(1e-15)).mean())
