"""Writes the revenue of each region as a Markdown table."""

import csv
import datetime
from decimal import Decimal
from pathlib import Path

from tabulate import tabulate


def main(date: datetime.date) -> dict[str, object]:
    with Path(f"reports/revenue-{date}.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: -Decimal(row["amount"]))
    report = Path(f"reports/revenue-{date}.md")
    report.write_text(tabulate(rows, headers="keys", tablefmt="github", floatfmt=".2f") + "\n", encoding="utf-8")
    return {"best": rows[0]["region"], "total": sum(Decimal(row["amount"]) for row in rows), "report": report}
