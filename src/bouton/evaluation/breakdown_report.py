"""The pictures, tables and sentences that show a `Breakdown`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bouton.core.errors import counted
from bouton.core.lazy import LazyModule
from bouton.core.wording import plain_number, share_text
from bouton.display.page import Block, PageTable, Picture, Section
from bouton.display.sizes import SIZE
from bouton.evaluation.breakdown import Breakdown
from bouton.evaluation.curves import Curve, Gain, OperatingPoint, recall_in_top
from bouton.evaluation.segments import Segments

plots = LazyModule("bouton.evaluation.plots")
_MOST_ROWS, _USUAL_LINES, _TOP = 8, 16, 0.1


def picture(title: str, caption: str, plot: str, *subjects: Any, lines: int = 0) -> Picture:
    """Matplotlib is imported only if it is drawn. Any `lines` of labels set its height."""
    size = (SIZE[0], max(1.2 + 0.16 * lines, 1 + 0.22 * min(lines, 12))) if lines else None
    return Picture(title, caption, lambda ax: getattr(plots, plot)(*subjects, ax), size)


def gain_in_plain_words(curve: Gain) -> str:
    found = recall_in_top(curve, _TOP)
    return (
        f"The tenth that the model ranks highest has {found / _TOP:.1f} times the mean {curve.of}."
    )


def in_plain_words(curve: Curve, point: OperatingPoint, unit: str) -> str:
    """What a model of two classes is good for."""
    found = recall_in_top(curve, _TOP)
    text = f"{share_text(curve.share)} of the {unit}s are {curve.of!r}."
    if curve.share < 1 / 3:
        text += f" The tenth that the model ranks highest holds {found:.0%} of those."
    if not point.called:
        return f"{text} None reaches the cut-off of {point.cutoff:.3g}; --cutoff sets a lower one."
    return (
        f"{text} At the cut-off of {point.cutoff:.3g} it finds {share_text(point.recall)} of them, "
        f"and {share_text(point.precision)} of the {unit}s that it picks are right."
    )


def curve_pictures(curves: Sequence[Curve], point: OperatingPoint | None) -> Iterator[Picture]:
    if not curves:
        return
    own = repr(curves[0].of) if len(curves) == 1 else "each class"
    caption = f"How much of {own} is found, against the false alarms among the rest."
    yield picture("ROC curve", caption, "roc", curves, point)
    caption = f"How often a call of {own} is right, as a lower cut-off finds more of it."
    yield picture("Precision and recall", caption, "precision_recall", curves, point)
    caption = f"How many times commoner {own} is in the likeliest rows than in all."
    yield picture("Lift", caption, "lift", curves, point)


def fit_pictures(found: Breakdown, cutoff: float | None) -> Iterator[Picture]:
    """Gains, calibration and residuals."""
    if found.gains:
        caption = "The more it bows, the better the ranking. Rows count by any weight or exposure."
        yield picture("Gain (ordered Lorenz curve)", caption, "gain", found.gains)
        caption = "How many times the overall mean is found among the highest predictions."
        yield picture("Lift", caption, "lift", found.gains, None)
    spreads = {own.of: own for own in found.residuals}
    for own in found.calibration:
        of = f" of {own.of}" if len(found.calibration) > 1 else ""
        if own.measure == "share below":
            caption = (
                f"In each bin, {own.predicted[0]:.0%} of the rows should be below their prediction."
            )
            yield picture(f"Calibration{of}", caption, "binned_residuals", own)
        else:
            caption = (
                "The rows in bins of equal size, by their prediction. On the dashed line, what "
                "happened is what was predicted."
            )
            yield picture(f"Calibration{of}", caption, "calibration", own, cutoff)
        if own.measure == "share" or found.gains:
            caption = "The same bins, enlarged. Above the line the model predicts too little."
            yield picture(f"Binned residuals{of}", caption, "binned_residuals", own)
        if spread := spreads.get(own.of):
            caption = (
                "How large the errors are, from low predictions to high. Above 0 it was too low."
            )
            yield picture(f"Residuals{of}", caption, "residual_spread", spread)
            if not of:
                caption = (
                    "A long tail on one side means rare, large errors. 2% lie beyond the ends."
                )
                yield picture("Histogram of the residuals", caption, "residual_histogram", spread)
    if found.confusion:
        caption = (
            "Correct predictions lie on the diagonal; other cells count a class taken for another."
        )
        yield picture("Confusion matrix", caption, "confusion", found.confusion)


def segment_section(found: Sequence[Segments]) -> Section:
    if not found:
        return Section("", [])
    has_several = len({own.of for own in found}) > 1
    off = [(own, index) for own in found for index, is_off in enumerate(own.is_off) if is_off]
    off.sort(key=lambda pair: -_gap(*pair))
    total, columns = sum(len(own.rows) for own in found), len({own.column for own in found})
    among = f"{total} segments of {counted(columns, 'leading column')}"
    lead = f"Actual and predicted agree in all {among}: no gap is large and significant."
    if off:
        lead = f"The model is off in {len(off)} of {among}, by a large, significant gap."
    blocks: list[Block] = [lead]
    if off:
        header = "Column", "Segment", *["Of"] * has_several, "Rows", "Actual", "Predicted"
        rows = [_row(own, index, has_several) for own, index in off[:_MOST_ROWS]]
        caption = f"The {len(rows)} clearest." if len(rows) < len(off) else ""
        align = "l" * (len(header) - 3) + "rrr"
        blocks.append(PageTable(header, rows, align, caption=caption, wide=True))
    for own, lines in _in_pairs(found):
        caption = "Each orange mark should lie in or near its blue bar."
        if any(own.is_off):
            caption = "In the shaded segments the model is off."
        title = f"{own.of!r} by {own.column}" if has_several else f"By {own.column}"
        blocks.append(picture(title, caption, "segments", own, lines=lines))
    return Section("Actual against predicted, by segment", blocks)


def _in_pairs(found: Sequence[Segments]) -> Iterator[tuple[Segments, int]]:
    """Each with the lines to draw it for, so that two stand side by side. Long ones come last."""
    for are_long in False, True:
        alike = [own for own in found if (len(own.rows) > _USUAL_LINES) == are_long]
        for index, own in enumerate(alike):
            yield own, max(len(one.rows) for one in alike[index // 2 * 2 :][:2])


def _gap(found: Segments, index: int) -> float:
    """In widths of the interval."""
    width = found.high[index] - found.low[index]
    return abs(found.actual[index] - found.predicted[index]) / (width or 1e-300)


def _row(found: Segments, index: int, names_output: bool) -> tuple[str, ...]:
    text: Callable[[float], str] = share_text if "share" in found.measure else plain_number
    below = " below" * (found.measure == "share below")
    values = (text(own[index]) + below for own in (found.actual, found.predicted))
    names = found.column, found.names[index], *[found.of] * names_output
    return *names, f"{found.rows[index]:,}", *values
