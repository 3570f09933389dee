"""Write the manual's made-up tables into examples/. No row describes anything real."""

from pathlib import Path

import numpy as np
import pandas
from scipy.special import expit

NEW_ROWS = 20


def customers(rows: int) -> pandas.DataFrame:
    random = np.random.default_rng(0)
    plan = random.choice(["monthly", "yearly", "two years"], rows, p=[0.5, 0.3, 0.2])
    months, calls = random.integers(1, 73, rows), random.poisson(1.5, rows)
    hours = random.gamma(4, 6, rows).round(1)
    bill = (20 + hours + random.normal(0, 12, rows)).clip(10).round(2)
    overpays = (bill - hours - 20) / 12
    # Those leave who are new and free to go, who keep calling, or who pay much for little use.
    risk = -4.2 + 3.2 * (plan == "monthly") * np.exp(-months / 20) + 2.5 * (calls >= 4)
    risk += 2.2 * overpays.clip(0) + 2.5 * (hours < 10)
    table = pandas.DataFrame(
        {
            "customer_id": [f"{number:05}" for number in random.permutation(9000)[:rows]],
            "plan": plan,
            "region": random.choice(["north", "south", "east", "west"], rows),
            "months": months,
            "hours_used": hours,
            "monthly_bill": bill,
            "support_calls": calls,
            "churned": np.where(random.random(rows) < expit(risk), "yes", "no"),
        }
    )
    for column in ("region", "hours_used"):
        table[column] = table[column].mask(random.random(rows) < 0.04)
    return table


def invoices(rows: int) -> pandas.DataFrame:
    """Each sector has good and bad spells that nothing foretells, so a random split flatters."""
    random = np.random.default_rng(1)
    days = np.sort(random.integers(0, 730, rows))
    customer = random.integers(0, 60, rows)
    sectors = np.array(["building", "retail", "transport"])
    sector = random.integers(0, len(sectors), 60)[customer]
    amount = random.lognormal(6.5, 0.8, rows)
    terms = random.choice([14, 30, 60], rows)
    risk = -2 + 3.2 * (np.log(amount) - 6.5) + 2.5 * (terms == 14)
    risk += random.normal(0, 0.7, 60)[customer]
    risk += random.normal(0, 2.8, (len(sectors), 10))[sector, days // 73]
    return pandas.DataFrame(
        {
            "invoice_id": [f"INV-{number:04}" for number in range(1, rows + 1)],
            "issued": pandas.Timestamp("2024-01-01") + pandas.to_timedelta(days, "D"),
            "customer": [f"C{number:03}" for number in customer],
            "sector": sectors[sector],
            "amount": [f"${value:,.2f}" for value in amount],
            "terms": terms,
            "paid_late": np.where(random.random(rows) < expit(risk), "yes", "no"),
        }
    )


def houses(rows: int) -> pandas.DataFrame:
    """Errors grow with the price, so the intervals should too."""
    random = np.random.default_rng(2)
    districts = {"centre": 5200, "harbour": 4100, "hills": 3400, "outskirts": 2300}
    district = random.choice(list(districts), rows)
    area = random.lognormal(4.5, 0.35, rows).round()
    built, to_station = random.integers(1900, 2024, rows), random.gamma(2, 0.8, rows).round(1)
    price = area * np.array([districts[name] for name in district])
    price *= 1 + 0.25 * np.exp(-to_station)
    price *= 0.85 + 0.3 * ((built - 1965) / 60) ** 2  # The old and the new are both sought after.
    price *= random.lognormal(0, 0.07, rows)
    return pandas.DataFrame(
        {
            "house_id": [f"H{number:04}" for number in random.permutation(9000)[:rows]],
            "district": district,
            "area": area.astype(int),
            "built": pandas.Series(built, dtype="Int64").mask(random.random(rows) < 0.03),
            "km_to_station": to_station,
            "price": price.round(-2).astype(int),
        }
    )


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "examples"
    for make, rows in (customers, 1500), (invoices, 1200), (houses, 400):
        table, name = make(rows + NEW_ROWS), make.__name__
        table[:rows].to_csv(folder / f"{name}.csv", index=False)
        table.iloc[rows:, :-1].to_csv(folder / f"new-{name}.csv", index=False)  # Without labels.
