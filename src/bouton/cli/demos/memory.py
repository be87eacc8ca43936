"""A Hopfield network restores damaged letters, even with many of its links cut."""

import warnings
from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from bouton.cli.demos.context import DemoContext
from bouton.core.notices import BoutonWarning
from bouton.display import style
from bouton.display.page import Page, PageTable, Picture, Section
from bouton.network.hopfield import Hopfield, Recall
from bouton.report import plots

Patterns = NDArray[Any]

_HEIGHT, _WIDTH = 16, 14
_SHOWN = [ascii_uppercase.index(letter) for letter in "BRAVE"]
_NOISE, _TRIES = 0.15, 4


def letters() -> Patterns:
    """A to Z in Pillow's own font, each stretched over the whole picture: 1 for ink, else -1."""
    font, drawn = ImageFont.load_default(64), []
    for letter in ascii_uppercase:
        image = Image.new("L", (96, 96))
        ImageDraw.Draw(image).text((48, 48), letter, 255, font, anchor="mm", stroke_width=2)
        left, top, right, bottom = image.getbbox() or (0, 0, 96, 96)
        margin = 12 * (letter == "I")  # Stretched, it would be a solid block.
        box = left - margin, top, right + margin, bottom
        drawn.append(np.asarray(image.resize((_WIDTH, _HEIGHT), Image.Resampling.BOX, box)))
    return np.where(np.array(drawn) > 127, 1, -1)


def run_demo(context: DemoContext) -> None:
    alphabet, rng = letters(), np.random.default_rng(context.seed)
    memory = Hopfield(seed=context.seed).fit(alphabet)
    clean = np.tile(alphabet, (_TRIES, 1, 1))
    noisy = np.where(rng.random(clean.shape) < _NOISE, -clean, clean)
    sections = _noise(memory, noisy), _occlusion(memory), _cuts(memory, noisy, clean, context.seed)
    lead = (
        f"{alphabet[0].size} neurons, one for each pixel, all feed each other. The 26 letters are "
        "stored in their links, as the stable states of the network."
    )
    context.show_page(Page("Can a network remember the alphabet?", lead, sections), "memory.html")
    recall = memory.settle(noisy[_SHOWN[1]], record=True)
    context.save_animation(recall.animate(), "memory-settling", "One recall")
    memory.save(context.folder / "letters.bouton")


def _noise(memory: Hopfield, noisy: Patterns) -> Section:
    runs = [memory.settle(cue) for cue in noisy[_SHOWN]]
    rows = [
        (ascii_uppercase[letter], run.steps, *(f"{e:.1f}" for e in run.energies[[0, -1]]))
        for letter, run in zip(_SHOWN, runs, strict=True)
    ]
    falls = "Each neuron that changes lowers the energy, until none can."
    return Section(
        f"With {_NOISE:.0%} of the pixels flipped",
        [
            _before_and_after(noisy[_SHOWN], np.array([run.pattern for run in runs])),
            Picture("Energy", falls, partial(_energies, runs)),
            PageTable(("Letter", "Steps", "Energy before", "Energy after"), rows, "lrrr"),
        ],
    )


def _occlusion(memory: Hopfield) -> Section:
    halves = memory.patterns[_SHOWN].copy()
    halves[:, : _HEIGHT // 2] = 0
    restored = memory.recall(halves, hold=True)
    return Section("From the lower half alone", [_before_and_after(halves, restored)])


def _cuts(memory: Hopfield, noisy: Patterns, clean: Patterns, seed: int) -> Section:
    rows = []
    for share in 0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9:
        damaged = memory.cut_links(share, seed)
        rows.append((f"{share:.0%}", *_success([damaged.settle(cue) for cue in noisy], clean)))
    with warnings.catch_warnings(action="ignore", category=BoutonWarning):  # It is meant to fail.
        hebb = Hopfield("hebb", seed=seed).fit(memory.patterns)
    named, _ = _success([hebb.settle(cue) for cue in noisy], clean)
    story = (
        "No link holds a letter by itself, so recall fades slowly as they go. The weights are "
        f"from the projection rule. Letters are too alike for Hebb's, which gets {named} right "
        "with all its links."
    )
    table = PageTable(("Links cut", "Nearest the right letter", "Pixels right"), rows, "rrr")
    return Section(f"With links cut, on {len(noisy)} noisy letters", [story, table])


def _success(runs: Sequence[Recall], clean: Patterns) -> tuple[str, str]:
    named = [run.nearest == number % len(ascii_uppercase) for number, run in enumerate(runs)]
    return f"{np.mean(named):.0%}", f"{np.mean([run.pattern for run in runs] == clean):.1%}"


def _before_and_after(cues: Patterns, recalled: Patterns) -> Picture:
    strips = [np.hstack([*np.pad(row, ((0, 0), (0, 0), (0, 1)))]) for row in (cues, recalled)]
    tiles = np.concatenate([cues, recalled])
    draw = partial(plots.images, np.select([tiles > 0, tiles == 0], [1, -0.15]), ())
    text = "\n\n".join(map(_as_text, strips))
    caption = "What is unknown is orange." if 0 in cues else ""
    return Picture("Shown, and recalled", caption, draw, (4.7, 2.3), text)


def _as_text(picture: Patterns) -> str:
    """Two rows of pixels to a line, as characters are twice as high as wide."""
    codes = (picture[::2] > 0) + 2 * (picture[1::2] > 0)
    return "\n".join("".join(" ▀▄█"[code] for code in line) for line in codes)


def _energies(runs: Sequence[Recall], ax: Axes) -> None:
    with style.canvas(ax, x="Step", y="Energy"):
        lines = [ax.plot(r.energies, color=c)[0] for r, c in zip(runs, style.SERIES, strict=False)]
        names = [ascii_uppercase[letter] for letter in _SHOWN]
        style.legend(ax, list(zip(lines, names, strict=True)), columns=len(names))
        style.grid(ax)
