"""How the files in format_2/ were made, each by the commit that added it. None is made again.

To freeze something new, write its function here and its question in answers.py. Then run, from
tests/, `python -m compatibility.make_format_2 FUNCTION`.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from compatibility.answers import FORMAT_1, FORMAT_2, ask, read_array, write_images
from naive_transformer import write_backbone
from time_series import forecast, receipts

import bouton
from bouton import Conv, GlobalPool, Pool
from bouton.ensemble.recipes import convolutional
from bouton.forecasting.ensemble import model as ensemble

SMALL = {"hidden": [4], "members": 2, "learning_rate": 0.02, "threads": 1}
WORDS = {"Crème": 1, "STRASSE": -1, "Привет!": 2, "東京の天気": -2, "ภาษา": 1, "2024": -1, "🙂": 2}


def freeze(name, subject):
    path = FORMAT_2 / f"{name}.bouton"
    with path.with_suffix(".answers.json").open("x") as answers:  # Fails where the file exists.
        subject.save(path)
        print(json.dumps(ask(name, bouton.load(path)), separators=(",", ":")), file=answers)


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
    options = SMALL | {"families": "all", "effort": "low"}
    models = (bouton.train(rows, target, seed=n, **options) for n in range(50))
    return next(m for m in models if sum(f.weight > 0 for f in m.summary.families.values()) == 5)


def hybrids():
    """Members of every family, with weights, and the trends past the range."""
    rows, new = table(200, 1), table(12, 2)
    new[0, "band"], new[1, "area"], new[2, "area"], new[4, "zone"] = "Z", 300.0, 900.0, 1003
    new[5, "age"], new[6, "age"], new[7, "area"] = 80.0, -10.0, 5.0
    new.write_csv(FORMAT_2 / "rows.csv")
    for name, target, other in ("numbers", "price", "grade"), ("classes", "grade", "price"):
        freeze(f"table_hybrid_{name}", with_every_family(rows.drop(other), target))


def aggregates():
    """The histograms that drift is measured from, and the aggregates behind a report."""
    rows = table(200, 1).select("age", "band", "price")
    freeze("table_aggregates", bouton.train(rows, "price", **SMALL))


def decisions():
    """A validation by time, costs, and the binned predictions that score a new cut-off."""
    rows = table(200, 1).select("area", "listed", "grade").filter(pl.col("grade") != "B")
    options = {"time": "listed", "costs": "miss=3,false_alarm=1"}
    freeze("table_decisions", bouton.train(rows, "grade", **options, **SMALL))


def losses():
    """A loss with its parameter, a bias, and in the first an exposure and a log link's trends."""
    rows = table(200, 1).select("area", "band", "zone", "price")
    options = {"tweedie": {"power": 1.3, "exposure": "zone"}, "quantile": {"quantile": 0.9}}
    for loss, own in options.items():
        freeze(f"table_{loss}", bouton.train(rows, "price", loss=loss, **own, **SMALL))


def compact():
    """A distilled network, with its teacher's scores."""
    rows = table(1000, 1).select("area", "age", "band", "listed", "price")
    rows = rows.with_columns(pl.col("age").shuffle(0))
    freeze("table_compact", bouton.train(rows, "price", compact=True, effort="low", threads=1))


def transactions():
    """The rule for transactions, closed days, two series columns and holidays."""
    log = receipts(70, 4, items=("jam", "tea")).filter(pl.col("time").dt.weekday() < 7)
    log = log.with_columns(store=pl.col("time").dt.second() % 2)
    log.write_csv(FORMAT_2 / "receipts.csv")
    past = log.filter(pl.col("time").dt.month() < 3)
    options = {"series": ["store", "item"], "combine": "sum", "holidays": "US", "windows": 2}
    freeze("forecaster_receipts", forecast(past, 2, every_step=True, hidden=[2], **options))


def reviews(rows, seed):
    rng = np.random.default_rng(seed)
    words, sure = rng.choice(list(WORDS), (rows, 2)), rng.integers(2, size=rows)
    answer = np.array([f"I would {verb} buy from this shop again" for verb in ("never", "surely")])
    stars = np.vectorize(WORDS.get)(words).sum(axis=1) + sure + rng.normal(0, 0.1, rows)
    title = list(map(" ".join, words))
    return pl.DataFrame({"title": title, "answer": answer[sure], "stars": stars.round(2)})


def text():
    """A vocabulary, labels and a category of sentences. It fixes how text is folded and hashed."""
    new = reviews(12, 2)
    new[0, "title"], new[1, "title"], new[2, "title"] = " creme\tПРИВЕТ 1999 ", None, "天気 🙂🙂"  # noqa: RUF001
    new.write_csv(FORMAT_2 / "reviews.csv")
    freeze("table_text", bouton.train(reviews(200, 1), "stars", text="always", **SMALL))


def convolution():
    """Every kind of layer of maps, and every option of theirs."""
    x = read_array("colour") / 255
    layers = [Conv(5, 2, padding="valid", batch_norm=True), Pool(2), Conv(5, residual=1)]
    layers += [Conv(6, stride=2), GlobalPool(), 4, 3]
    network = bouton.Network([x.shape[1:], *layers], "silu", "softmax", seed=0)
    network.train(x, np.arange(len(x)) % 3, epochs=20)
    freeze("network_convolution", network)


def forecast_ensemble():
    """Every kind of member, weights by series, and the effects of a price and of holidays."""
    ensemble._LEAST_WEIGHT = 0
    past = bouton.read_table(FORMAT_1 / "shops.csv").filter(pl.col("day").dt.month() < 7)
    options = {"series": "shop", "known": "price", "holidays": "US", "effort": "medium"}
    forecaster = forecast(past, 3, "sold", every_step=True, hidden=[2], members=5, **options)
    freeze("forecaster_ensemble", forecaster)


def small_images():
    """Convolutional networks as the members of a model."""
    x = read_array("colour").astype(np.uint8)
    convolutional._FOR_FEW_IMAGES["medium"] = ((Conv(2, batch_norm=True),),) * 2
    freeze("images_convolution", bouton.train(x, labels=np.arange(len(x)) % 3, members=2))


def photos():
    """A backbone with random weights, and networks on its features."""
    x = read_array("colour").astype(np.uint8)
    with TemporaryDirectory() as folder:
        options = {"pretrained": write_backbone(Path(folder)), "size": "12x8", "epochs": 20}
        model = bouton.train(x, labels=np.arange(len(x)) % 3, hidden=[4], members=2, **options)
    freeze("photos", model)


def image_paths():
    """A column of images beside another, with and without a backbone; and such a column alone."""
    with TemporaryDirectory() as name:
        rows = write_images(folder := Path(name))
        own = {"image_root": folder, "epochs": 20, **SMALL}
        options = {"pretrained": write_backbone(folder / "tiny"), "size": "8x4"}
        freeze("paths_photos", bouton.train(rows, "red", **options, **own))
        freeze("paths_pixels", bouton.train(rows, "red", size=2, **own))
        freeze("images_listed", bouton.train(rows.drop("width"), "red", size=3, **own))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
