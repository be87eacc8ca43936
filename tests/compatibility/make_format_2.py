"""How the files in format_2/ were made. This was run at commit 2d95503 and must not be run again.

They hold what format 2 added: members of every family, with weights, and the trends past the range.

It was run from tests/, as `python -m compatibility.make_format_2`.
"""

import json

import numpy as np
import polars as pl
from compatibility.answers import FORMAT_2, ask

import bouton

SMALL = {"families": "all", "effort": "low", "hidden": [4], "members": 2, "learning_rate": 0.02}


def table(rows, seed):
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(2, 40))
    area, age = rng.uniform(30, 200, rows).round(1), rng.uniform(0, 60, rows).round(1)
    zone, band, shop = (rng.integers(count, size=rows) for count in (40, 8, 24))
    price = 300 + area + 40 * (area > 120) + 30 * np.sin(age / 8) + 30 * band
    price += 130 * effects[0, zone] + 20 * effects[1, shop] + rng.normal(0, 50, rows)
    return pl.DataFrame(
        {
            "area": area,
            "age": pl.Series(np.where(np.arange(rows) % 11 == 3, np.nan, age)).fill_nan(None),
            "zone": 1000 + 7 * zone,
            "band": np.array(list("ABCDEFGH"))[band],
            "shop_id": [f"shop {number}" for number in shop],
            "listed": np.datetime64("2021-01-01") + rng.integers(1000, size=rows),
            "price": price.round(1),
            "grade": np.array(list("CBA"))[np.digitize(price, [480, 620])],
        }
    )


def with_every_family(rows, target):
    """The model of the first seed at which selection drops none."""
    models = (bouton.train(rows, target, seed=n, threads=1, **SMALL) for n in range(50))
    return next(m for m in models if sum(f.weight > 0 for f in m.summary.families.values()) == 5)


def main():
    FORMAT_2.mkdir()  # Fails where the files exist, so that they are never replaced.
    rows, new = table(200, 1), table(12, 2)
    new[0, "band"], new[1, "area"], new[2, "area"], new[4, "zone"] = "Z", 300.0, 900.0, 1003
    new[5, "age"], new[6, "age"], new[7, "area"] = 80.0, -10.0, 5.0
    new.write_csv(FORMAT_2 / "rows.csv")
    for name, target, other in ("numbers", "price", "grade"), ("classes", "grade", "price"):
        path = FORMAT_2 / f"table_hybrid_{name}.bouton"
        with_every_family(rows.drop(other), target).save(path)
        answers = json.dumps(ask(path.stem, bouton.load(path)), separators=(",", ":"))
        path.with_suffix(".answers.json").write_text(answers + "\n")


if __name__ == "__main__":
    main()
