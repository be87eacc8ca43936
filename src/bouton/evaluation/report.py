"""An evaluation as the facts, tables and pictures of a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from bouton.core.errors import counted
from bouton.core.wording import gap_text, score_name, score_text
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Section
from bouton.evaluation.breakdown import Breakdown
from bouton.evaluation.breakdown_report import (
    curve_pictures,
    fit_pictures,
    gain_in_plain_words,
    in_plain_words,
    segment_section,
)
from bouton.evaluation.curves import OperatingPoint
from bouton.evaluation.headline import has_rare_class
from bouton.evaluation.stability import Drift
from bouton.evaluation.stability_report import drift_section
from bouton.objectives.metrics import Scores

_MOST_CLASSES = 12


class Scored(Protocol):
    """An `Evaluation`, which imports this module to show itself."""

    @property
    def rows(self) -> int: ...
    @property
    def headline(self) -> Scores: ...
    @property
    def baseline(self) -> Scores: ...
    @property
    def parts(self) -> Mapping[str, Scores]: ...
    @property
    def cutoffs(self) -> Mapping[str, Scores]: ...
    @property
    def cutoff(self) -> float | None: ...
    @property
    def breakdown(self) -> Breakdown: ...
    @property
    def drift(self) -> Mapping[str, Drift]: ...


def evaluation_view(found: Scored) -> str:
    blocks = [*headline(found), *details(found)] if found.rows else []
    scores = Section(f"Evaluated on {counted(found.rows, 'example')}", blocks)
    sections = scores, segment_section(found.breakdown.segments), drift_section(found.drift, {})
    return Page("", sections=sections).fragment()


def operating_point(found: Scored) -> OperatingPoint | None:
    if found.cutoff is None or not (curves := found.breakdown.curves):
        return None
    return OperatingPoint.at(found.cutoff, curves[0].of, found.parts)


def headline(found: Scored, unit: str = "row") -> Iterator[Block]:
    yield score_facts(found.headline, found.baseline)
    if point := operating_point(found):
        yield in_plain_words(found.breakdown.curves[0], point, unit)
    yield from map(gain_in_plain_words, found.breakdown.gains)


def details(found: Scored, scatters: Sequence[Picture] = (), rule: str = "") -> Iterator[Block]:
    """What follows the scores. A model adds `scatters` of its rows, and words for its cut-off."""
    curves, point = found.breakdown.curves, operating_point(found)
    # Among three or more classes of a size, the confusion matrix says more.
    if len(curves) == 1 or not found.breakdown.confusion or has_rare_class({}, found.parts):
        yield from curve_pictures(curves, point)
    yield from scatters
    yield from fit_pictures(found.breakdown, found.cutoff)
    yield from part_tables(found.parts)
    if found.cutoffs:
        yield score_table("Cut-off", found.cutoffs, "Scores by cut-off", rule)


def verdict(scores: Scores, baseline: Scores, has_skill: bool) -> str:
    """How large the gap to the baseline is, and whether to believe it."""
    if "r2" in scores:  # Unlike the mean of several targets' errors, this has no units.
        name, own, naive = "error", (1 - scores["r2"]) ** 0.5, (1 - baseline["r2"]) ** 0.5
    elif "brier" in scores:
        name, own, naive = "Brier score", scores["brier"], baseline["brier"]
    else:
        loss = next(iter(scores))
        name, own, naive = score_name(loss).lower(), scores[loss], baseline[loss]
    if not naive:
        return "The baseline makes no error on these rows."
    gap = f"The model's {name} is {gap_text(own / naive)} than the baseline's"
    if has_skill:
        return f"{gap}."
    if own >= naive:
        return f"{gap}, so it is no better."
    return f"{gap}, which {'is a trifle' if own > 0.98 * naive else 'may be chance'}."


def score_facts(scores: Mapping[str, float], baseline: Mapping[str, float]) -> Facts:
    remarks = {name: f"baseline: {score_text(name, value)}" for name, value in baseline.items()}
    return Facts([(score_name(n), score_text(n, v), remarks.get(n, "")) for n, v in scores.items()])


def part_tables(parts: Mapping[str, Scores]) -> Iterator[PageTable]:
    """The scores of each class or target, if there are several. Of many classes, the hardest."""
    if len(parts) < 2:
        return
    if not any("share" in scores for scores in parts.values()):
        yield score_table("Target", parts, "Scores by target")
        return
    title = "Scores by class"
    if len(parts) > _MOST_CLASSES:
        title = f"The {_MOST_CLASSES} of {len(parts):,} classes with the lowest recall"
        parts = dict(sorted(parts.items(), key=lambda p: p[1].get("recall", 2))[:_MOST_CLASSES])
    caption = (
        "Recall is how much of a class was found; precision, how often predicting it was right."
    )
    yield score_table("Class", parts, title, caption)


def score_table(
    heading: str, scores: Mapping[str, Scores], title: str, caption: str = ""
) -> PageTable:
    """A row for each entry, and a column for each metric."""
    metrics = list(dict.fromkeys(metric for row in scores.values() for metric in row))
    rows = [(name, *(score_text(m, row.get(m)) for m in metrics)) for name, row in scores.items()]
    header = heading, *map(score_name, metrics)
    return PageTable(header, rows, "l" + "r" * len(metrics), title, caption)
