"""The graph of each kind of thing that can be exported."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bouton.core.errors import InputError
from bouton.core.notices import BoutonWarning, logger
from bouton.export.answers import TOLERANCE, add_answers
from bouton.export.graph import Graph
from bouton.export.pixels import image_entry
from bouton.export.tables import table_entry
from bouton.model.image_model import ImageModel
from bouton.model.model import Model
from bouton.network.network import Network
from bouton.network.onnx import network_outputs

_USUAL_COVERAGE = 0.9
_EXAMPLE_ROWS = 8
# One ONNX file holds 2 GB: this many weights, and room for the rest.
_MOST_WEIGHTS = 500_000_000


def build_graph(model: object, coverage: float | None) -> Graph:
    if not isinstance(model, Model | Network):
        raise InputError(
            f"A {type(model).__name__} cannot be exported. ONNX files are written for networks, "
            "and for the models of tables and images that bouton train makes."
        )
    if coverage is not None and (isinstance(model, Network) or model.ranges is None):
        raise InputError(
            "Only a model of numbers, scored on ten rows or more, has ranges. Leave out --coverage."
        )
    networks = [model] if isinstance(model, Network) else model.ensemble.networks
    if (weights := sum(n.architecture.parameter_count for n in networks)) > _MOST_WEIGHTS:
        raise InputError(
            f"The model has {weights:,} weights, and an ONNX file holds {_MOST_WEIGHTS:,}. Use "
            "fewer members or smaller layers."
        )
    if isinstance(model, Network):
        return _network_graph(model)
    with _unremarked():
        return _model_graph(model, _USUAL_COVERAGE if coverage is None else coverage)


def _model_graph(model: Model, coverage: float) -> Graph:
    if isinstance(model, ImageModel):
        inputs, images = image_entry(model.intake)
        add_answers(model, inputs, images, coverage)
        return inputs.graph
    inputs, rows, unseen, unseen_rows = table_entry(model.intake)
    add_answers(model, inputs, rows, coverage)
    meaning = "Whether the row has a label that was new or very rare in training"
    inputs.graph.output("unseen", unseen, unseen_rows, meaning=meaning)
    return inputs.graph


def _network_graph(network: Network) -> Graph:
    graph, shape, rng = Graph(["x"]), network.architecture, np.random.default_rng(0)
    # Quarters are short to write, and often land a step neuron's sum on its threshold.
    rows = rng.integers(-4, 5, (_EXAMPLE_ROWS, shape.sizes[0])).astype(np.float32) / 4
    if curves := shape.embeddings:
        rows[:, -len(curves) :] = np.abs(rows[:, -len(curves) :]) * np.subtract(curves, 1)
    x = graph.input("x", rows, shape.sizes[:1], meaning="The network's inputs")
    expected = network.predict(rows)
    graph.output(
        "prediction",
        network_outputs(network, x),
        expected,
        meaning="The output layer's values",
        tolerance=[TOLERANCE * max(1.0, float(np.abs(expected).max()))],
    )
    return graph


@contextmanager
def _unremarked() -> Iterator[None]:
    """The example rows are odd on purpose, so what `predict` says of them is no news."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop)
    try:
        with warnings.catch_warnings(action="ignore", category=BoutonWarning):
            yield
    finally:
        logger.removeFilter(drop)
