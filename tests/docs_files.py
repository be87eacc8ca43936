"""Made-up files under the names that the docs' examples use. Each is small, to be quick."""

from pathlib import Path

import numpy as np
import polars as pl
from examples import QUICK, houses, reviews, sales
from PIL import Image
from time_series import noise, times

import bouton


def homes(rows=60, seed=0):
    return houses(rows, seed).drop("garden")


def clicks():
    return sales(60).rename({"dear": "bought"})


def mixes():
    cement, age = np.random.default_rng(0).uniform((150, 1), (500, 90), (100, 2)).round().T
    return pl.DataFrame({"cement": cement, "age": age, "strength": cement / 10 + np.log(age)})


def policies():
    rng = np.random.default_rng(0)
    age, years = rng.integers(18, 80, 200), rng.uniform(0.1, 1, 200).round(2)
    columns = {"age": age, "region": rng.choice(["north", "south"], 200), "years": years}
    return pl.DataFrame(columns | {"claims": rng.poisson(years * 60 / age)})


def wines():
    grape = np.arange(60) % 3
    columns = {"alcohol": 12 + grape + noise(60) / 4, "acid": 3 - grape + noise(60, 1) / 4}
    return pl.DataFrame(columns | {"grape": np.array(["gamay", "merlot", "syrah"])[grape]})


def weather():
    """As an airport reports it: T is a trace of rain, and M is missing."""
    rain = np.random.default_rng(0).choice(["0", "0.02", "0.1", "T"], 120, p=[0.6, 0.2, 0.1, 0.1])
    wind = ["M", *np.abs(8 * noise(119)).round().astype(str)]
    return pl.DataFrame({"valid": times(120), "sknt": wind, "p01i": rain})


def shops():
    """The last week has its prices, and no sales yet."""
    price = (5 + noise(60) / 2).round(2)
    sold = [*(60 - 5 * price + noise(60, 1))[:-7].round(), *[None] * 7]
    days = pl.DataFrame({"day": times(60, "1d"), "price": price, "sold": sold})
    return pl.concat(days.with_columns(shop=pl.lit(shop)) for shop in ("quay", "hill"))


def airports():
    latitude, longitude = [33.9, 42.0, 40.6, 39.9, 25.8], [-118.4, -87.9, -73.8, -104.7, -80.3]
    names = ["LAX", "ORD", "JFK", "DEN", "MIA"]
    return pl.DataFrame({"name": names, "latitude": latitude, "longitude": longitude})


def roads():
    pairs = [(a, b) for a in "ABCD" for b in "ABCD" if a != b]
    rows = [(*pair, 60 + 7 * number % 11) for number, pair in enumerate(pairs)]
    return pl.DataFrame(rows, ["from", "to", "seconds"], orient="row")


def cities():
    return pl.DataFrame(np.random.default_rng(0).integers(200, size=(12, 2)), ["x", "y"])


def photos(folder):
    rng = np.random.default_rng(0)
    for animal, darkest in ("cat", 0), ("dog", 100):
        (folder / animal).mkdir(parents=True)
        for number in range(6):
            pixels = rng.integers(darkest, darkest + 150, (4, 4), np.uint8)
            Image.fromarray(pixels).save(folder / animal / f"{number}.png")


def parts(folder):
    folder.mkdir()
    for number in range(2):
        clicks().drop("bought").write_parquet(folder / f"{number}.parquet")


def quick_model(table, target):
    return bouton.train(table, target, members=1, **QUICK)


FOLDERS = {"photos": photos, "new-photos": photos, "test-photos": photos, "next-month": parts}
TABLES = {
    "houses.csv": homes,
    "new-rows.csv": lambda: homes(5, seed=1).drop("price"),
    "labelled-rows.csv": lambda: homes(20, seed=2),
    "rows.csv": lambda: sales(20, seed=1).drop("garden"),
    "clicks.csv": clicks,
    "mixes.csv": mixes,
    "policies.csv": policies,
    "reviews.csv": lambda: reviews(200),
    "wines.csv": wines,
    "new.csv": lambda: wines().drop("grape"),
    "jfk.csv": weather,
    "jfk.csv.gz": weather,
    "shops.csv": shops,
    "newer.csv": lambda: shops().with_columns(pl.col("day").dt.offset_by("60d")),
    "airports.csv": airports,
    "roads.csv": roads,
    "cities.csv": cities,
}
MODELS = {
    "model.bouton": lambda: quick_model(sales().drop("garden"), "dear"),
    "rents.bouton": lambda: quick_model(sales(), "dear"),
    "mixes.bouton": lambda: quick_model(mixes(), "strength"),
}


def supply(name):
    """Make this file in the current folder, unless it is there. Say whether it now is."""
    path = Path(name)
    if path.exists():
        return True
    if str(path) in FOLDERS:
        FOLDERS[str(path)](path)
    elif name in TABLES:
        TABLES[name]().write_csv(path, compression="gzip" if ".gz" in name else "uncompressed")
    elif name in MODELS:
        MODELS[name]().save(path)
    return path.exists()
