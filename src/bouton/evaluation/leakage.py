"""The target leakage check: a column that tells the target would not be known in advance."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.core.blas import one_thread
from bouton.core.notices import Notice, warning
from bouton.files.inference.names import match_names
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoders.dates import DAY, WEEK, DateEncoder
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.screening import is_identifier_name

_SAMPLE, _FEWEST_ROWS, _FEW_VALUES = 5000, 20, 10
# How near a column must come to an exact copy of the target, as a share of an unrelated column's
# distance: by the squared steps in rank between neighbours, and by their changes of class.
_RANK_TOLERANCE, _CLASS_TOLERANCE = 0.002, 0.02
# With fewer expected changes of class, or fewer cells on one side, a match may be luck.
_FEWEST_CHANGES, _FEWEST_CELLS = 10, 5
# The rows that may break the pattern of blanks, as a share of the smaller side.
_BLANK_TOLERANCE = 0.05
# Least squares fits anything given too few rows for each term, and is slow on many terms.
_ROWS_A_TERM, _MOST_TERMS = 3, 100
# In standardised units: the variance that rounding leaves of an exact sum, and a term that counts.
_SUM_TOLERANCE, _LEAST_FACTOR = 1e-6, 1e-3

_COLUMN_LEAKS = (
    "Target leakage: column {column!r} gives {target!r} away {how}. If it is not known at the "
    "time of a prediction, leave it out with --ignore."
)
_SUM_LEAKS = (
    "Target leakage: {target!r} is exactly a weighted sum of {terms:list}. If those are not known "
    "at the time of a prediction, leave them out with --ignore."
)


class _Suspect(NamedTuple):
    column: ColumnEncoder
    cells: Floats
    is_clock: bool
    """Whether the rows lie in its order, as those of a time series do by their date or year."""
    components: Floats
    """Of a text: components[component, row]."""


def check_leakage(
    encoding: Encoding,
    cells: Floats,
    target: Target,
    y: Floats,
    trusted: Sequence[str],
) -> Iterator[Notice]:
    if len(columns := encoding.columns[: encoding.features]) < 2:
        return
    # In a random order, so that rows which tie in a column do not keep the file's order.
    order = np.random.default_rng(0).permutation(len(y))
    kept = match_names(map(str, trusted), [column.name for column in columns]).values()
    for name, values in zip(target.names, y.reshape(len(y), -1).T, strict=True):
        if len(sample := order[~np.isnan(values[order])][:_SAMPLE]) < _FEWEST_ROWS:
            continue
        suspects = [
            _Suspect(
                column,
                cells[own, sample],
                _is_clock(column, cells[own]),
                cells[rest][:, sample],
            )
            for column, (own, *rest) in zip(columns, encoding.cells_of, strict=False)
            if column.name not in kept
        ]
        yield from _leaks(suspects, name, values[sample], not target.objective.numeric)


def _leaks(suspects: list[_Suspect], name: str, y: Floats, are_classes: bool) -> Iterator[Notice]:
    found = set[str]()
    for suspect in suspects:
        others = [other.cells for other in suspects if other is not suspect]
        if how := _how_it_leaks(suspect, others, y, are_classes):
            found.add(column := suspect.column.name)
            yield warning(_COLUMN_LEAKS, column=column, target=name, how=how)
    if not are_classes:
        numbers = {
            column.name: cells
            for column, cells, *_ in suspects
            if not (column.levels or column.missing)
        }
        if (terms := _terms_of_sum(numbers, y)) and found.isdisjoint(terms):
            yield warning(_SUM_LEAKS, target=name, terms=terms)


def _how_it_leaks(
    suspect: _Suspect, others: list[Floats], y: Floats, are_classes: bool
) -> str | None:
    column, cells, is_clock, components = suspect
    blank = cells == column.levels.index(None) if None in column.levels else np.isnan(cells)
    if column.missing and _blanks_leak(blank, y):
        return "by where it is blank"
    is_date = isinstance(column, DateEncoder)
    if is_date and is_clock:
        # A time series has trends and spells by nature. Classes that never return are no spells.
        leaks = are_classes and _neighbours_agree(cells, y, are_classes, tolerance=0)
    else:
        are_codes = column.levels or column.whole
        leaks = _neighbours_agree(cells, y, are_classes) or bool(
            are_codes
            and _ties_agree(cells, y, are_classes)
            and not _names_entities(suspect, others)
        )
    if leaks:
        return "by its values"
    if column.kind == "text" and len(components) and _wording_leaks(components, y, are_classes):
        return "by its wording"
    if not (are_classes or is_date or is_clock) and _are_bins(cells, y):
        return "by its values, which are ranges of the target"
    if are_classes and is_date:
        for part, phases in ("time of day", cells % DAY), ("weekday", cells % WEEK // DAY):
            if _neighbours_agree(phases, y, are_classes):
                return f"by its {part}"
    return None


def _wording_leaks(components: Floats, y: Floats, are_classes: bool) -> bool:
    """Whether least squares on half of a text's rows all but gives the target of the others.

    A text that recurs is left aside, as its ridge scores know the targets of its other rows.
    """
    _, rows, counts = np.unique(components[:2].sum(axis=0), return_index=True, return_counts=True)
    if len(rows := np.sort(rows[counts == 1])) < 2 * _ROWS_A_TERM * len(components):
        return False
    x, y, half = np.column_stack([components.T[rows], np.ones(len(rows))]), y[rows], len(rows) // 2
    # A few numbers, such as stars, are each spelled in their own way.
    are_classes |= len(values := np.unique(y)) <= _FEW_VALUES
    targets = (y[:, None] == values).astype(float) if are_classes else y
    with one_thread():
        fitted = x[half:] @ np.linalg.lstsq(x[:half], targets[:half])[0]
    if not are_classes:
        return _neighbours_agree(fitted, y[half:], are_classes)
    errors = np.count_nonzero(values[fitted.argmax(axis=1)] != y[half:])
    by_chance = len(fitted) * _gini_impurity(y[half:])
    # An error makes two changes of class among neighbours.
    return bool(by_chance >= _FEWEST_ROWS and 2 * errors <= _CLASS_TOLERANCE * by_chance)


def _is_clock(column: ColumnEncoder, cells: Floats) -> bool:
    if column.levels or column.high - column.low <= 1:
        return False
    steps = np.diff(cells)
    return bool(min(np.sum(steps > 0), np.sum(steps < 0)) <= 0.2 * np.sum(steps != 0))


def _neighbours_agree(
    cells: Floats, y: Floats, are_classes: bool, tolerance: float = _CLASS_TOLERANCE
) -> bool:
    """Whether rows that are neighbours in this column have all but the same target."""
    in_order = y[np.argsort(cells, kind="stable")]
    if not are_classes:
        in_order = _ranks(in_order)
        # Even an exact copy leaves a step between neighbours.
        steps, least = (np.sum(np.diff(a) ** 2) for a in (in_order, np.sort(in_order)))
        return bool(0 < steps < least + _RANK_TOLERANCE * 2 * len(y) * in_order.var())
    by_chance = len(y) * _gini_impurity(y)
    needless = np.count_nonzero(np.diff(in_order)) - (len(np.unique(y)) - 1)
    return bool(by_chance >= _FEWEST_CHANGES and needless <= tolerance * by_chance)


def _ties_agree(cells: Floats, y: Floats, are_classes: bool) -> bool:
    """Whether rows with the same label or code have all but the same target, in whatever order."""
    order = np.argsort(cells, kind="stable")
    is_tie = np.diff(cells[order]) == 0
    if is_tie.sum() <= len(y) / 2:
        return False
    in_order = y[order] if are_classes else _ranks(y[order])
    # Chance is judged among the tied rows, which may all be the zeros of both columns.
    steps, tied = np.diff(in_order)[is_tie], in_order[1:][is_tie]
    if (by_chance := len(tied) * _gini_impurity(tied)) < _FEWEST_ROWS:
        return False
    if are_classes:
        return bool(np.count_nonzero(steps) <= _CLASS_TOLERANCE * by_chance)
    return bool(np.mean(steps**2) < _RANK_TOLERANCE * 2 * tied.var())


def _names_entities(suspect: _Suspect, others: list[Floats]) -> bool:
    """Whether its rows are a patient's or a town's, which share other traits as they do the target.

    A second spelling of the same code is no other trait.
    """
    cells = suspect.cells
    return is_identifier_name(suspect.column.name) or any(
        _ties_agree(cells, np.nan_to_num(other, nan=-np.inf), are_classes=False)
        and not (suspect.column.levels and _ties_agree(other, cells, are_classes=True))
        for other in others
    )


def _are_bins(cells: Floats, y: Floats) -> bool:
    """Whether a flag or a few labels cut the target's range into pieces, with no gap at a cut.

    Natural kinds, such as mice and elephants, lie apart instead.
    """
    bins, distinct = len(np.unique(cells)), np.unique(y)
    if bins < 2 or len(distinct) < _FEWEST_ROWS * bins / 2 or np.isnan(cells).any():
        return False
    order = np.argsort(y, kind="stable")
    cuts = np.flatnonzero(np.diff(cells[order]))
    if len(cuts) != bins - 1 or len(y) * _gini_impurity(cells) < _FEWEST_ROWS:
        return False
    places, gaps = np.searchsorted(distinct, y[order][cuts]), np.diff(distinct)
    # Where the lowest value has a bin to itself, the flag says whether there is any amount at all.
    return all(
        gaps[place : place + 1].sum() <= 10 * np.median(gaps[max(place - 10, 0) : place + 10])
        for place in places[places > 0]
    )


def _ranks(values: Floats) -> Floats:
    """Without them, one outlier would make up all of the variance."""
    return np.searchsorted(np.sort(values), values).astype(float)


def _gini_impurity(values: Floats) -> float:
    """The chance that two rows differ."""
    return float(1 - np.sum((np.unique_counts(values).counts / len(values)) ** 2))


def _blanks_leak(blank: Bools, y: Floats) -> bool:
    """Whether the blanks, or the filled cells, are all but exactly the rows of one target value."""
    for side in blank, ~blank:
        if side.sum() >= _FEWEST_CELLS:
            values, counts = np.unique(y[side], return_counts=True)
            alike = y == values[counts.argmax()]
            allowed = _BLANK_TOLERANCE * min(side.sum(), (~side).sum())
            if np.sum(alike != side) <= allowed and not side.all():
                return True
    return False


def _terms_of_sum(numbers: dict[str, Floats], y: Floats) -> list[str]:
    if not 1 < len(numbers) <= min(len(y) / _ROWS_A_TERM, _MOST_TERMS):
        return []
    table = np.column_stack([*numbers.values(), y])
    table = table / np.maximum(np.abs(table).max(axis=0), 1e-300)
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-300)
    products = np.einsum("ij,ik->jk", table, table) / len(table)
    factors = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0]
    if 1 - factors @ products[:-1, -1] > _SUM_TOLERANCE:
        return []
    terms = zip(numbers, factors, strict=True)
    return [name for name, factor in terms if abs(factor) > _LEAST_FACTOR]
