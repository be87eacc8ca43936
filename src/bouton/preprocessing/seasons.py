"""Within one year, a date's trend and its season are confounded. Only one of them is kept."""

import numpy as np

from bouton.core.arrays import Floats
from bouton.preprocessing.encoders.dates import YEAR
from bouton.preprocessing.encoders.ordered import embedding
from bouton.preprocessing.encoding import Encoding

_BINS, _MOST_CLASSES = 10, 5
# Of the variance between stretches of time, a trend's straight line explains this share.
_STRAIGHT = 0.8


def trend_or_season(encoding: Encoding, cells: Floats, y: Floats) -> Encoding:
    """A steady rise or fall is a trend, which later dates hold. Anything else comes round again."""
    steps = list(encoding.steps)
    for index in sorted({step.column for step in steps if step.period == YEAR}):
        if encoding.columns[index].high - encoding.columns[index].low > YEAR:
            continue
        own = [step for step in steps if step.column == index]
        season = [step for step in own if step.period == YEAR]
        trend, known = next(s for s in own if s.kind == "scale"), ~np.isnan(cells[index])
        if not _is_steady(dates := cells[index, known], y[known]):
            steps.remove(trend)
            continue
        # An embedding of the date does within the year what the season's would have done.
        bins = max(len(season[-1].knots) - 1, 0)
        steps = [step for step in steps if step not in season]
        steps += embedding(trend._replace(spread=1.0), dates, bins)
    return Encoding(encoding.columns, steps)


def _is_steady(dates: Floats, y: Floats) -> bool:
    if y.ndim == 1:
        commonest = np.argsort(-np.bincount(y.astype(np.intp)))[:_MOST_CLASSES]
        y = (y[:, None] == commonest).astype(float)
    table = np.column_stack([dates, y])[np.argsort(dates, kind="stable")]
    table = table / np.maximum(np.nanmax(np.abs(table), axis=0), 1e-300)
    table = np.nan_to_num(table - np.nanmean(table, axis=0)) / (np.nanstd(table, axis=0) + 1e-300)
    means = np.array([part.mean(axis=0) for part in np.array_split(table, min(_BINS, len(y)))])
    time, levels = means[:, 0], means[:, 1:]
    return bool(((time @ levels) ** 2).sum() > _STRAIGHT * (time @ time) * (levels**2).sum())
