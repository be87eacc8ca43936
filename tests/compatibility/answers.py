"""What each saved file is asked, through the documented interface alone."""

import dataclasses
import datetime
import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from PIL import Image

FORMAT_1 = Path(__file__).parent / "format_1"
FORMAT_2 = Path(__file__).parent / "format_2"


def plain(value):
    """The value as JSON data, with numbers to seven digits."""
    if isinstance(value, pl.DataFrame):
        return {"columns": value.columns, "rows": plain(value.rows())}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if dataclasses.is_dataclass(value):
        return attributes(value, *(field.name for field in dataclasses.fields(value)))
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else str(value)
    return value


def attributes(subject, *names):
    return {name: plain(getattr(subject, name)) for name in names}


def read_array(name):
    return np.array(json.loads((FORMAT_1 / f"{name}.json").read_text("utf-8")), dtype=float)


def ask_model(model, data, **labels):
    answers = attributes(model, "task", "scores", "baseline", "importance", "effects", "summary")
    answers["importance_order"] = list(model.importance)
    answers["predict"] = model.predict(data)
    answers["evaluate"] = model.evaluate(data, **labels)
    if model.task == "regression":
        answers["predict_range"] = [model.predict_range(data, share) for share in (0.5, 0.9)]
    else:
        answers["classes"] = model.classes
        answers["predict_proba"] = model.predict_proba(data)
    return answers


def ask_table_model(model, folder=FORMAT_1):
    rows = folder / "rows.csv"
    table = model.predict_table(rows)
    added = table[:, pl.read_csv(rows, infer_schema=False).width :]
    return ask_model(model, rows) | {"predict_table": added}


def ask_decisions(model):
    answers = ask_table_model(model, FORMAT_2) | attributes(model, "cutoff", "costs")
    model.cutoff = 0.6
    return answers | {"at_another_cutoff": model.scores}


def ask_aggregates(model):
    drift = model.evaluate(FORMAT_2 / "rows.csv").drift
    shares = {name: [own.bins, own.shares, own.shares_in_training] for name, own in drift.items()}
    return {"breakdown": model.summary.held_out.breakdown, "shares": shares}


def ask_image_model(model, name):
    images = read_array(name).astype(np.uint8)
    return ask_model(model, images, labels=np.resize(model.classes, len(images)))


def write_images(folder):
    """A table of their paths."""
    images = read_array("colour").astype(np.uint8)
    names, width = [f"{n}.png" for n in range(len(images))], np.arange(len(images)) % 7 / 2
    for image, name in zip(images, names, strict=True):
        Image.fromarray(image).save(folder / name)
    red = images[..., 0].mean(axis=(1, 2)) / 50 + width
    return pl.DataFrame({"photo": names, "width": width, "red": red})


def ask_image_paths(model):
    with TemporaryDirectory() as folder:
        write_images(Path(folder)).head(12).write_csv(table := Path(folder, "rows.csv"))
        return {"summary": model.summary, "predict": model.predict(table)}


def ask_forecaster(forecaster, name, folder=FORMAT_1):
    log = folder / f"{name}.csv"
    verdict = forecaster.evaluate(log)
    return attributes(forecaster, "scores", "baseline", "summary") | {
        "predict": forecaster.predict(log),
        "evaluate": attributes(verdict, "forecasts", "scores", "skill", "coverage", "result"),
    }


def ask_map(som, data):
    names = "weights", "prototypes", "hits", "u_matrix", "scores", "source", "epochs", "labels"
    clusters = [
        attributes(cluster, "number", "rows", "share")
        | {"traits": [attributes(trait, "feature", "mean", "overall") for trait in cluster.traits]}
        for cluster in som.clusters
    ]
    return attributes(som, *names, "census", "division") | {
        "clusters": clusters,
        "predict": som.predict(data),
        "place": som.place(data),
        "fill": som.fill(data),
        "quantization_error": som.quantization_error(data),
        "topographic_error": som.topographic_error(data),
    }


def ask_network(network):
    x = np.nan_to_num(read_array("points"))
    return attributes(network, "weights", "thresholds") | {"predict": network.predict(x)}


def ask_convolution(network):
    x = read_array("colour")[:6] / 255
    return attributes(network, "thresholds") | {"predict": network.predict(x)}


def ask_hopfield(memory):
    cues = read_array("cues")
    names = "pattern", "energies", "steps", "stopped_by", "nearest", "differences"
    return attributes(memory, "weights") | {
        "recall": memory.recall(cues),
        "energy": memory.energy(cues[0]),
        "settle": attributes(memory.settle(cues[0]), *names),
    }


QUESTIONS = {
    "table_regression": ask_table_model,
    "table_default": ask_table_model,
    "table_several_targets": ask_table_model,
    "table_binary": ask_table_model,
    "table_multiclass": ask_table_model,
    "table_multilabel": ask_table_model,
    "table_classic": ask_table_model,
    "images_grey": lambda model: ask_image_model(model, "grey"),
    "images_colour": lambda model: ask_image_model(model, "colour"),
    "images_convolution": lambda model: ask_image_model(model, "colour"),
    "photos": lambda model: ask_image_model(model, "colour"),
    "paths_photos": ask_image_paths,
    "paths_pixels": ask_image_paths,
    "images_listed": ask_image_paths,
    "forecaster_amounts": lambda forecaster: ask_forecaster(forecaster, "shops"),
    "forecaster_chances": lambda forecaster: ask_forecaster(forecaster, "weather"),
    "forecaster_classes": lambda forecaster: ask_forecaster(forecaster, "weather"),
    "forecaster_receipts": lambda forecaster: ask_forecaster(forecaster, "receipts", FORMAT_2),
    "forecaster_ensemble": lambda forecaster: ask_forecaster(forecaster, "shops"),
    "map_table": lambda som: ask_map(som, FORMAT_1 / "rows.csv"),
    "map_array": lambda som: ask_map(som, read_array("points")),
    "network": ask_network,
    "network_convolution": ask_convolution,
    "hopfield": ask_hopfield,
    "table_aggregates": ask_aggregates,
    "table_text": lambda model: ask_model(model, FORMAT_2 / "reviews.csv"),
    "table_compact": lambda model: (
        ask_table_model(model, FORMAT_2) | attributes(model.summary, "unread", "teacher")
    ),
    "table_decisions": ask_decisions,
    "table_tweedie": lambda model: ask_table_model(model, FORMAT_2),
    "table_quantile": lambda model: ask_table_model(model, FORMAT_2),
    "table_hybrid_numbers": lambda model: ask_table_model(model, FORMAT_2),
    "table_hybrid_classes": lambda model: ask_table_model(model, FORMAT_2),
}


def ask(name, subject):
    return plain(QUESTIONS[name](subject))
