"""The parts of a page that say how good a model's answers are."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bouton.core.errors import counted
from bouton.core.wording import score_name, score_text
from bouton.display.page import Block, Facts, PageTable, Picture
from bouton.evaluation.records import Evaluation, Predictions
from bouton.explain.damage import Damage
from bouton.model.model import Model
from bouton.report import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PARTS, _MOST_TARGETS = 12, 4


def score_facts(evaluation: Evaluation) -> Facts:
    def guessing(name: str) -> str:
        known = name in evaluation.baseline
        return f"guessing: {score_text(name, evaluation.baseline[name])}" if known else ""

    scores = evaluation.scores.items()
    return Facts([(score_name(n), score_text(n, value), guessing(n)) for n, value in scores])


def part_tables(evaluation: Evaluation) -> list[Block]:
    """The scores of each class or target, if there are several. Of many classes, the hardest."""
    parts = evaluation.parts
    if len(parts) < 2:
        return []
    names = list(dict.fromkeys(name for scores in parts.values() for name in scores))
    shown, kind, title, caption = list(parts), "Target", "Each target", ""
    if "share" in names:
        kind, title = "Class", "Each class"
        caption = (
            "Recall is how much of a class was found; precision is how often that answer was right."
        )
        if len(parts) > _MOST_PARTS:
            shown = sorted(parts, key=lambda part: parts[part].get("recall", 2))[:_MOST_PARTS]
            title = f"The {len(shown)} hardest of {len(parts):,} classes"
    rows = [(part, *(score_text(name, parts[part].get(name)) for name in names)) for part in shown]
    return [
        PageTable((kind, *map(score_name, names)), rows, "l" + "r" * len(names), title, caption)
    ]


def cutoff_tables(model: Model, evaluation: Evaluation) -> list[Block]:
    if not evaluation.cutoffs:
        return []
    names = list(next(iter(evaluation.cutoffs.values())))
    rows = [
        (at, *(score_text(n, scores[n]) for n in names))
        for at, scores in evaluation.cutoffs.items()
    ]
    title = f"The positive class is {model.target.positive!r}"
    caption = (
        f"The model's cut-off is {model.target.cutoff or 0.5:g}; --cutoff and --positive set these."
    )
    return [PageTable(("Cut-off", *map(score_name, names)), rows, "rrrr", title, caption)]


def detail_blocks(model: Model, answers: Predictions | None, evaluation: Evaluation) -> list[Block]:
    return [
        *answer_pictures(model, answers),
        *part_tables(evaluation),
        *cutoff_tables(model, evaluation),
    ]


def answer_pictures(model: Model, answers: Predictions | None) -> Iterator[Picture]:
    """Those that fit the task."""
    if answers is None or not len(answers.truth):
        return

    def predicted(target: str, ax: "Axes") -> None:
        plots.predicted(model, answers, ax, target)

    if model.task == "regression":
        for name in model.target.names[:_MOST_TARGETS]:
            yield Picture(
                "Predicted against actual",
                "Each dot is a row, and its height above or below the dashed line is its error.",
                partial(predicted, name),
            )
        return
    if model.task == "classification":
        yield Picture(
            "Confusion matrix",
            "Right answers lie on the diagonal; any other cell counts one class taken for another.",
            lambda ax: plots.confusion(model, answers, ax),
        )
    yield Picture(
        "Calibration",
        "Where the dots follow the dashed line, the probabilities can be taken at their word.",
        lambda ax: plots.calibration(model, answers, ax),
    )


def damage_blocks(damage: Damage) -> list[Block]:
    curves, name = damage.curves, damage.score
    repeats = next(iter(curves.values())).scores.shape[1]
    # A large network's two curves have the same shares, and a small one's their own.
    by_share = [
        {f"{share:.0%}": float(np.mean(scores)) for share, scores in zip(*curve, strict=True)}
        for curve in curves.values()
    ]
    shares = sorted({share for own in by_share for share in own}, key=lambda text: int(text[:-1]))
    picture = Picture(
        "Damage curve",
        f"Each band spans {counted(repeats, 'random choice')} of what to knock out; the longer a "
        "curve stays level, the less the answers depend on any one part.",
        damage.plot,
    )
    table = PageTable(
        ("Knocked out", *(kind.capitalize() for kind in curves)),
        [(share, *(score_text(name, own.get(share)) for own in by_share)) for share in shares],
        "r" * (1 + len(curves)),
        f"{score_name(name)} after damage",
        f"The mean of {counted(repeats, 'try', 'tries')} on {counted(damage.rows, 'example')}. "
        f"Guessing gives {score_text(name, damage.baseline)}.",
    )
    return [picture, table]
