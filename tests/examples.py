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


def reviews(rows=600, seed=0):
    """`stars` is 3, plus or minus 1 for a word of praise or blame, `size`, and noise of 0.1."""
    rng = np.random.default_rng(seed)
    filler = "the a parcel came on time my order was box with it and of for this item shop"
    verdicts = np.array([["awful", "broken", "useless"], ["superb", "lovely", "sturdy"]])
    is_good, size = rng.integers(2, size=rows), rng.normal(0, 0.3, rows).round(2)
    words = np.column_stack(
        [rng.choice(filler.split(), (rows, 7)), verdicts[is_good, rng.integers(3, size=rows)]]
    )
    review = [" ".join(own).capitalize() + "." for own in rng.permuted(words, axis=1)]
    stars = 2 + 2 * is_good + size + rng.normal(0, 0.1, rows)
    return pl.DataFrame({"review": review, "size": size, "stars": stars})
