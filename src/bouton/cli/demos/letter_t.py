"""One perceptron learns the letter T, and others, set by hand, find edges and corners."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from bouton.cli.demos.context import DemoContext
from bouton.core.errors import counted
from bouton.core.notices import BoutonWarning
from bouton.display.page import Block, Page, Picture, Section
from bouton.network.convolution.layers import Conv
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.report import plots

_ALPHABET = """
##### ##### ##### #...# .###. #.... .###. #...# #...# #...# #####
..#.. #.... #.... #...# ..#.. #.... #...# #...# #...# #...# ....#
..#.. #.... #.... #...# ..#.. #.... #...# #...# .#.#. .#.#. ...#.
..#.. ####. ####. ##### ..#.. #.... #...# #...# ..#.. ..#.. ..#..
..#.. #.... #.... #...# ..#.. #.... #...# #...# .#.#. ..#.. .#...
..#.. #.... #.... #...# ..#.. #.... #...# #...# #...# ..#.. #....
..#.. ##### #.... #...# .###. ##### .###. .###. #...# ..#.. #####
"""
_NAMES = "TEFHILOUXYZ"
_SCENE = """
............
.#########..
.#########..
.#########..
....###.....
....###.###.
....###.###.
....###.###.
....###.....
............
"""
_NOISE, _ROWS = 0.1, 1000


def run_demo(context: DemoContext) -> None:
    neuron = Network([35, 1], output="step", seed=context.seed, weight_range=0.05)
    letters, run = _letters(neuron, np.random.default_rng(context.seed))
    sections = letters, _features()
    context.show_page(Page("What can one neuron see?", sections=sections), "letter-t.html")
    context.save_animation(run.animate(shape=(7, 5)), "letter-t-learning", "Its weights")
    neuron.save(saved := context.folder / "letter-t.bouton")
    context.suggest("inspect", saved)


def _bitmaps(drawing: str) -> np.ndarray:
    """[image][row][column], from images that stand side by side."""
    rows = [[list(word) for word in line.split()] for line in drawing.strip().splitlines()]
    return np.asarray(np.array(rows) == "#").swapaxes(0, 1)


def _noisy_letters(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pixels, and each one's place in the alphabet. Every other letter is a T."""
    letters = rng.integers(1, len(_NAMES), _ROWS) * (np.arange(_ROWS) % 2)
    clean = _bitmaps(_ALPHABET)[letters]
    return clean ^ (rng.random(clean.shape) < _NOISE), letters


def _letters(neuron: Network, rng: np.random.Generator) -> tuple[Section, Run]:
    (train_images, train_letters), (tests, letters) = _noisy_letters(rng), _noisy_letters(rng)
    # Noise may make an I that no line separates from the Ts. The best weights are kept then.
    with warnings.catch_warnings(action="ignore", category=BoutonWarning):
        run = neuron.train(
            train_images.reshape(_ROWS, -1), train_letters == 0, epochs=50, record=True
        )
    fires = neuron.predict(tests.reshape(_ROWS, -1))[:, 0] == 1
    story = (
        f"A perceptron with a weight for each of 35 pixels saw {_ROWS:,} letters, half of them a "
        f"T, with {_NOISE:.0%} of their pixels flipped. After {counted(run.steps, 'correction')} "
        f"it is right on {np.mean(fires == (letters == 0)):.1%} of {_ROWS:,} new ones, such as:"
    )
    labels = [
        f"{_NAMES[n]}: {'yes' if yes else 'no'}" for n, yes in zip(letters, fires, strict=True)
    ]
    weights = neuron.weights[0].reshape(7, 5)
    strong = np.abs(weights) > np.abs(weights).max() / 4
    signs = np.where(strong, np.where(weights > 0, " +", " -"), " ·")
    blocks: list[Block] = [
        story,
        Picture(
            "",
            "New letters, and whether the neuron takes each for a T.",
            partial(plots.images, tests[:8], labels[:8]),
            text=_side_by_side(labels[:6], _inked(tests[:6])),
        ),
        Picture(
            "",
            "Its weights: ink on blue speaks for a T, and ink on orange against it.",
            partial(plots.first_layer, neuron, (7, 5)),
            text=_side_by_side(
                ["Its larger weights: ink there speaks for (+) or against (-) a T"], [signs]
            ),
        ),
    ]
    return Section("The letter T, learned", blocks), run


def _features() -> Section:
    (scene,) = _bitmaps(_SCENE)
    image = *scene.shape, 1
    # A pixel is on an edge if it is inked and not all of its eight neighbours are.
    edge = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]])
    edges = Network.from_weights([edge.reshape(3, 3, 1, 1)], [[1]], sizes=[image, Conv(1)])
    # Four filters, one for each way that a corner can point, and a fifth that is their OR.
    corner = np.array([[0, -1, 0], [-1, 1, 1], [0, 1, 0]])
    turned = np.array([np.rot90(corner, turns) for turns in range(4)])
    corners = Network.from_weights(
        [np.moveaxis(turned, 0, -1).reshape(3, 3, 1, 4), np.ones((1, 1, 4, 1))],
        [[3] * 4, [1]],
        sizes=[image, Conv(4), Conv(1, size=1)],
    )
    found = [network.predict(scene)[..., 0] for network in (edges, corners)]
    story = (
        "A convolution slides a neuron over an image, three pixels by three at a time. With the "
        "weight 8 in the middle, -1 around it and the threshold 1, it fires on edges. One that "
        "wants ink in the middle and on two adjacent sides, and none on the other two, fires on a "
        "corner; four of those find every outer corner."
    )
    titles, views = ["The image", "Edges", "Corners"], np.array([scene, *found])
    filters = np.array([edge, *turned])
    names = ["edge", "top left", "bottom left", "bottom right", "top right"]
    blocks: list[Block] = [
        story,
        Picture(
            "",
            "Where the neurons fire.",
            partial(plots.images, views, titles),
            text=_side_by_side(titles, _inked(views)),
        ),
        Picture(
            "",
            "Their weights, blue above 0 and orange below.",
            partial(plots.images, filters, names),
        ),
    ]
    return Section("Edges and corners, set by hand", blocks)


def _inked(images: np.ndarray) -> np.ndarray:
    # Two characters make a pixel that is about square.
    return np.where(images, "██", "· ")


def _side_by_side(titles: Sequence[str], images: Iterable[np.ndarray]) -> str:
    panels = [
        [title.ljust(2 * image.shape[1]), *map("".join, image)]
        for title, image in zip(titles, images, strict=True)
    ]
    return "\n".join("  ".join(line).rstrip() for line in zip(*panels, strict=True))
