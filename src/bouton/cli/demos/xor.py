"""From OR, which one neuron learns, to XOR, which takes a hidden layer."""

import warnings
from typing import Any

import numpy as np
import polars as pl

from bouton.cli.demos.context import DemoContext
from bouton.core.errors import counted
from bouton.core.notices import BoutonWarning
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.files.output import write_table
from bouton.network.inspection.surface import Surface, surface_picture
from bouton.network.network import Network
from bouton.network.run import Run, learning_picture
from bouton.report import plots

INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
OR, XOR = np.array([0, 1, 1, 1]), np.array([0, 1, 1, 0])
_BACKPROPAGATION: dict[str, Any] = {
    "learning_rate": 0.7,
    "momentum": 0.9,
    "batch_size": 1,
    "epochs": 2000,
    "stop_error": 0.001,
}


def run_demo(context: DemoContext) -> None:
    # The first hidden neuron is OR and the second is AND.
    by_hand = Network.from_weights([[[1, 1], [1, 1]], [[1], [-1]]], [[0.5, 1.5], [0.5]])
    trained = Network([2, 4, 1], activation="sigmoid", output="sigmoid", seed=context.seed)
    neuron = Network.from_weights([[[-0.24], [0.13]]], [[0.37]], seed=context.seed)
    corrections = neuron.train(INPUTS, OR, epochs=1000, record=True)
    surface = trained.error_surface(INPUTS, XOR, **_BACKPROPAGATION)
    run = trained.train(INPUTS, XOR, record=True, **_BACKPROPAGATION)
    sections = (
        _or(neuron, corrections),
        _failure(context.seed),
        _by_hand(by_hand),
        _learned(trained, run, surface),
    )
    lead = "XOR is 1 where exactly one input is. It is the smallest rule that needs a hidden layer."
    context.show_page(Page("One neuron learns OR. What does XOR take?", lead, sections), "xor.html")
    context.save_animation(corrections.animate(), "or-learning", "The perceptron's line")
    context.save_animation(run.animate(), "xor-learning", "Backpropagation")
    context.save_animation(surface.animate(), "xor-descent", "Its way down the error surface")
    by_hand.save(context.folder / "xor-by-hand.bouton")
    trained.save(saved := context.folder / "xor-learned.bouton")
    table = pl.DataFrame({"x1": INPUTS[:, 0], "x2": INPUTS[:, 1], "xor": XOR})
    write_table(table, rows := context.folder / "xor.csv")
    context.suggest("inspect", saved, rows, "--row", 2, "--damage")


def _or(neuron: Network, run: Run) -> Section:
    (first, second), (threshold,) = neuron.weights[0][:, 0], neuron.thresholds[0]
    story = (
        f"A neuron fires when its weighted sum reaches its threshold. From a poor start, the "
        f"perceptron rule made {counted(run.steps, 'correction')} and ended with the weights "
        f"{first:.2f} and {second:.2f} and the threshold {threshold:.2f}."
    )
    sums = [neuron.trace(row).layers[0].sums[0] for row in INPUTS]
    table = _truth_table(neuron, OR, Sum=[f"{total:z.2f}" for total in sums])
    picture = _regions(neuron, OR, "One line separates the ones from the zero.")
    return Section("OR, by one neuron", [story, table, picture])


def _failure(seed: int) -> Section:
    neuron = Network([2, 1], output="step", seed=seed)
    with warnings.catch_warnings(action="ignore", category=BoutonWarning):  # It is meant to fail.
        run = neuron.train(INPUTS, XOR, epochs=100)
    right = int(np.sum(neuron.predict(INPUTS)[:, 0] == XOR))
    story = (
        f"After {counted(run.steps, 'correction')}, its best weights get {right} of the 4 rows "
        "right, and no more training would fix that. Each weight alone must reach the threshold, "
        "which is above 0, so the two together reach it too: the neuron must fire for 1, 1."
    )
    picture = _regions(neuron, XOR, "No one line separates the ones from the zeros.")
    return Section("Why one neuron fails at XOR", [story, _truth_table(neuron, XOR), picture])


def _by_hand(network: Network) -> Section:
    story = (
        "Two lines do. Give two hidden neurons the weights 1 and 1: with the threshold 0.5 one is "
        "OR, and with 1.5 the other is AND. The output weighs them 1 and -1: OR, but not AND."
    )
    either, both = np.array([network.trace(row).layers[0].outputs for row in INPUTS], int).T
    return Section(
        "XOR, set by hand",
        [
            story,
            _truth_table(network, XOR, OR=either.tolist(), AND=both.tolist()),
            _regions(network, XOR, "The output fires between the hidden neurons' lines."),
            Picture("The network", "Each neuron holds its threshold.", network.plot),
        ],
    )


def _learned(network: Network, run: Run, surface: Surface) -> Section:
    outcome = (
        f"learned XOR in {counted(run.epochs, 'epoch')}"
        if run.stopped_by == "error"
        else f"was still stuck in a local minimum after {run.epochs:,} epochs; try another --seed"
    )
    story = (
        "A sigmoid is a step with a slope, so backpropagation can tell each weight which way to "
        f"move. With four hidden neurons, the rate 0.7 and momentum 0.9, it {outcome}."
    )
    blocks: list[Block] = [
        story,
        _truth_table(network, XOR),
        _regions(network, XOR, "It found lines of its own."),
        learning_picture([run]),
        surface_picture(surface),
    ]
    return Section("XOR, learned", blocks)


def _truth_table(network: Network, targets: np.ndarray, **between: list[Any]) -> PageTable:
    outputs = [f"{round(float(output), 3):g}" for output in network.predict(INPUTS)[:, 0]]
    columns: dict[str, Any] = {"x1": INPUTS[:, 0], "x2": INPUTS[:, 1], **between, "Output": outputs}
    rows = list(zip(*columns.values(), targets, strict=True))
    return PageTable((*columns, "Target"), rows, "r" * (len(columns) + 1))


def _regions(network: Network, targets: np.ndarray, caption: str) -> Picture:
    return Picture("", caption, lambda ax: plots.regions(network, INPUTS, targets, ax))
