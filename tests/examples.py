"""Small tables with a known rule, and options that train on them in a moment."""

import numpy as np
import polars as pl

QUICK = {"hidden": (32,), "epochs": 25, "threads": 1}


def houses(rows=400, seed=0):
    """`price` is 3 x area, plus 100 in the north, 50 for a garden and noise of deviation 5."""
    rng = np.random.default_rng(seed)
    area, garden = rng.uniform(30, 200, rows).round(1), rng.random(rows) < 0.5
    district = rng.choice(["north", "south", "old town"], rows)
    price = 3 * area + 100 * (district == "north") + 50 * garden + rng.normal(0, 5, rows)
    return pl.DataFrame(
        {"area": area, "district": district, "garden": garden, "price": price.round(2)}
    )


def sales(rows=400, seed=0):
    """The houses, with `dear` (yes or no) in place of the price."""
    dear = pl.when(pl.col("price") > 400).then(pl.lit("yes")).otherwise(pl.lit("no"))
    return houses(rows, seed).with_columns(dear=dear).drop("price")
