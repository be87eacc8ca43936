"""How format_2/forecaster_ensemble.bouton was made. It must not be run again.

It holds every kind of member, weights by series, and the effects of a price and of holidays.

It was run from tests/, as `python -m compatibility.make_format_2_ensemble`.
"""

import json

import polars as pl
from compatibility.answers import FORMAT_1, FORMAT_2, ask
from time_series import forecast

import bouton
from bouton.forecasting import ensemble


def main():
    path = FORMAT_2 / "forecaster_ensemble.bouton"
    path.touch(exist_ok=False)
    ensemble._LEAST_WEIGHT = 0
    past = bouton.read_table(FORMAT_1 / "shops.csv").filter(pl.col("day").dt.month() < 7)
    options = {"series": "shop", "known": "price", "holidays": "US", "effort": "medium"}
    forecast(past, 3, "sold", every_step=True, hidden=[2], members=5, **options).save(path)
    answers = json.dumps(ask(path.stem, bouton.load(path)), separators=(",", ":"))
    path.with_suffix(".answers.json").write_text(answers + "\n")


if __name__ == "__main__":
    main()
