"""How the files in format_1/ were made. This was run at commit a37c40c and must not be run again.

The files stand for those that users saved with that release. Made again by later code, they would
prove nothing. A new format gets a folder and a script of its own.

It was run from tests/, as `python -m compatibility.make_format_1`.
"""

import contextlib
import json
import tempfile
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from compatibility.answers import FORMAT_1, ask, plain

import bouton

SMALL = {"hidden": [8], "members": 2, "learning_rate": 0.02, "seed": 0, "threads": 1}
TARGETS = ["price", "cost", "sold", "grade", "large"]
MARKS = {"missing": {"depth": "-9"}, "mark_value": {"rain": "T=0"}}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    area, depth = rng.uniform(30, 200, rows).round(1), rng.integers(1, 9, rows)
    district, agent = rng.integers(3, size=rows), rng.integers(20, size=rows)
    spellings = np.array([["north", "North"], ["south", "SOUTH"], ["old town", "?"]])
    price = 3 * area + 100 * (district == 0) + 5 * depth + 3 * agent + rng.normal(0, 15, rows)
    start = datetime(2021, 1, 1, tzinfo=UTC)
    seen = [start + timedelta(minutes=int(n)) for n in rng.integers(1_500_000, size=rows)]
    return pl.DataFrame(
        {
            "id": [f"H{seed}{row:04}" for row in range(rows)],
            "area": pl.Series(np.where(np.arange(rows) % 11 == 3, np.nan, area)).fill_nan(None),
            "depth": np.where(np.arange(rows) % 9 == 2, -9, depth),
            "rain": rng.choice(["0", "T", "0.5", "1.5", "4"], rows),
            "district": spellings[district, (rng.random(rows) < 0.25).astype(int)],
            "agent": [f"agent {number}" for number in agent],
            "listed": np.datetime64("2021-01-01") + rng.integers(1000, size=rows),
            "seen": pl.Series(seen).dt.convert_time_zone("Europe/Paris"),
            "price": price.round(1),
            "cost": (area**0.5 + rng.normal(0, 0.5, rows)).round(2),
            "sold": np.where(price + rng.normal(0, 40, rows) < 380, "yes", "no"),
            "grade": np.array(list("DCBA"))[np.digitize(price, [300, 420, 540])],
            "large": (area + rng.normal(0, 15, rows) > 120).astype(int),
        }
    )


def table_models():
    rows, new = table(240, 0), table(12, 1)
    new[0, "district"], new[1, "area"] = "harbour", 900.0
    new.write_csv(FORMAT_1 / "rows.csv")
    rows.write_csv("houses.csv")

    def train(data, target, **options):
        ignored = [name for name in TARGETS if name not in np.atleast_1d(target)]
        return bouton.train(data, target, ignore=ignored, **MARKS, **options)

    yield "table_regression", train(rows, "price", **SMALL | {"hidden": [4], "members": 6})
    narrow = rows.select("area", "district", "price")
    yield "table_default", bouton.train(narrow, "price", members=1, seed=0, threads=1)
    yield "table_several_targets", train("houses.csv", ["price", "cost"], **SMALL)
    yield "table_binary", train("houses.csv", "sold", positive="no", cutoff=0.3, **SMALL)
    yield "table_multiclass", train(rows, "grade", class_weight="balanced", **SMALL)
    yield "table_multilabel", train(rows, ["sold", "large"], **SMALL)
    yield "table_classic", train(rows, "sold", classic=True, tolerance=0.1, epochs=10, threads=1)


def images(count, channels, seed):
    pixels = np.random.default_rng(seed).integers(0, 150, (count, 6, 5, channels), np.uint8)
    for index, image in enumerate(pixels):
        image[2 * (index % 3), :, index % 3 % channels] += 100
    return pixels[..., 0] if channels == 1 else pixels


def image_models():
    for name, channels, classes in ("grey", 1, [3, 5, 7]), ("colour", 3, ["cat", "dog", "owl"]):
        write_json(name, images(6, channels, 1))
        labels = np.resize(classes, 90)
        yield f"images_{name}", bouton.train(images(90, channels, 0), labels=labels, **SMALL)


def forecasters():
    rng, days = np.random.default_rng(0), np.arange(200)
    options = SMALL | {"hidden": [4], "members": 5}
    shops = []
    for shop, size in ("north", 50), ("south", 200):
        price = rng.integers(1, 4, len(days))
        sold = size * (2 + 0.3 * (days % 7 > 4) - 0.3 * price + rng.normal(0, 0.05, len(days)))
        day = np.datetime64("2024-01-01") + days
        shops.append(pl.DataFrame({"day": day, "shop": shop, "price": price, "sold": sold.round()}))
    shops = pl.concat(shops)
    day = pl.col("day").rank("dense")
    shops.with_columns(pl.when(day <= 197).then("sold")).write_csv(FORMAT_1 / "shops.csv")
    question = {"series": "shop", "known": "price", "every_step": True}
    past = shops.filter(day <= 170)
    yield "forecaster_amounts", bouton.forecast(past, "sold", "3d", **question, **options)

    hours = np.arange(400)
    cloud = np.sin(2 * np.pi * hours / 24) + rng.normal(0, 0.4, len(hours))
    weather = pl.DataFrame(
        {
            "time": np.datetime64("2024-03-20", "ms") + hours.astype("timedelta64[h]"),
            "rain": (np.roll(cloud, 2) - 0.5).clip(0).round(1),
            "sky": np.array(["clear", "cloudy", "dark"])[np.digitize(cloud, [-0.3, 0.6])],
        }
    )
    weather.write_csv(FORMAT_1 / "weather.csv", datetime_format="%Y-%m-%dT%H:%MZ")
    past = pl.read_csv(FORMAT_1 / "weather.csv").head(340)
    question = {"above": 0, "within": True, "zone": "Europe/Paris"}
    yield "forecaster_chances", bouton.forecast(past, "rain", "2h", **question, **options)
    yield "forecaster_classes", bouton.forecast(past, "sky", **options)


def maps_and_networks():
    rng = np.random.default_rng(0)
    rows = table(240, 0).select("id", "area", "district", "listed", "price", "grade")
    som = bouton.SelfOrganizingMap((4, 5), label="grade", random_state=0, n_jobs=1)
    yield "map_table", som.fit(rows)

    classes = np.arange(160) % 3
    points = (rng.normal(size=(160, 3)) + 4 * np.eye(3)[classes]).round(2)
    gapped = np.where(rng.random(points.shape) < 0.1, np.nan, points)
    write_json("points", gapped[150:])
    som = bouton.SelfOrganizingMap((4, 4), grid="rectangular", wrap=True, clusters=3, n_jobs=1)
    yield "map_array", som.fit(gapped[:150])

    network = bouton.Network([3, 5, 4, 3], ["tanh", "relu"], "softmax", seed=0)
    network.train(points, classes, epochs=5, threads=1)
    yield "network", network

    patterns = rng.integers(2, size=(3, 5, 5))
    cues = (patterns ^ (rng.random(patterns.shape) < 0.15)).astype(float)
    cues[2, 0] = np.nan
    write_json("cues", cues)
    yield "hopfield", bouton.Hopfield(seed=3).fit(patterns)


def write_json(name, value):
    text = json.dumps(plain(value), separators=(",", ":"))
    (FORMAT_1 / f"{name}.json").write_text(text + "\n")


def main():
    FORMAT_1.mkdir()  # Fails where the files exist, so that they are never replaced.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for family in table_models, image_models, forecasters, maps_and_networks:
            for name, subject in family():
                path = FORMAT_1 / f"{name}.bouton"
                subject.save(path)
                write_json(f"{name}.answers", ask(name, bouton.load(path)))


if __name__ == "__main__":
    main()
