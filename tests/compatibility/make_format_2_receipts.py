"""How format_2/forecaster_receipts.bouton was made. It must not be run again.

It holds the rule for transactions, closed days, two series columns and holidays.

It was run from tests/, as `python -m compatibility.make_format_2_receipts`.
"""

import json

import polars as pl
from compatibility.answers import FORMAT_2, ask
from time_series import forecast, receipts

import bouton


def main():
    path = FORMAT_2 / "forecaster_receipts.bouton"
    path.touch(exist_ok=False)
    log = receipts(70, 4, items=("jam", "tea")).filter(pl.col("time").dt.weekday() < 7)
    log = log.with_columns(store=pl.col("time").dt.second() % 2)
    log.write_csv(FORMAT_2 / "receipts.csv")
    past = log.filter(pl.col("time").dt.month() < 3)
    options = {"series": ["store", "item"], "combine": "sum", "holidays": "US", "windows": 2}
    forecast(past, 2, every_step=True, hidden=[2], **options).save(path)
    answers = json.dumps(ask(path.stem, bouton.load(path)), separators=(",", ":"))
    path.with_suffix(".answers.json").write_text(answers + "\n")


if __name__ == "__main__":
    main()
