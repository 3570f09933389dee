"""Reading what a report left in a folder."""

import csv
import html
import re


def page(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def words(folder):
    body = re.sub(r"<style>.*?</style>|<[^>]*>", "", page(folder), flags=re.DOTALL)
    return " ".join(html.unescape(body).split())


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
