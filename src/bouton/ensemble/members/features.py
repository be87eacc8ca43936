"""Features for trees and linear models: inputs as they are, and categories by target encoding.

A level's encoding is its rows' mean target, shrunk by empirical Bayes (Micci-Barreca, 2001).
Training rows get it by cross-fitting, so that none sees its own target.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.memory import address, as_contiguous, round_up
from bouton.compute.processor import CACHE_LINE
from bouton.compute.records import Record
from bouton.core.arrays import Floats, Floats32, Ints, Ints32
from bouton.ensemble.kernels.features import (
    INPUT,
    LINE,
    MOST_SOFT,
    TABLE_LENGTH,
    UNCLIPS,
    FeatureMap,
    take_features,
)
from bouton.export.graph import Value, joined
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.kernels.encode import SOFT_LIMIT

_INNER_FOLDS = 5
# With more outputs, a category is encoded by those that vary most.
_MOST_ENCODED = 6
# A clipped number is this large at 4 quartile ranges from its median.
_OUTLIER = 2.4


class Source(NamedTuple):
    """Where a feature comes from. With no `levels`, it is that input itself."""

    input: int
    one_hots: int = 0
    """If not 0, the level is read off so many one-hot inputs. Otherwise the input is the level."""
    levels: int = 0
    unclips: bool = False
    """Whether to undo a number's smooth clipping, which bends lines, if it has no outliers."""


def feature_sources(encoding: Encoding, columns: Ints, for_trees: bool) -> Iterator[Source]:
    """Trees split an ordered category better than its one-hots, and a phase better than a sine."""
    by_column: dict[int, list[int]] = {column: [] for column in sorted(columns.tolist())}
    for number, step in enumerate(encoding.steps):
        by_column.get(step.column, []).append(number)
    for column, numbers in by_column.items():
        steps = {number: encoding.steps[number] for number in numbers}
        # A label's rank and a text's components stand beside the label, for every family.
        beside = [n for n, s in steps.items() if s.kind == "lookup" or s.component]
        plain = [n for n, step in steps.items() if not step.is_embedded and n not in beside]
        levels = len(encoding.columns[column].levels)
        if coded := [n for n, step in steps.items() if step.is_embedded and step.kind != "curve"]:
            yield Source(coded[0], levels=steps[coded[0]].points)
        elif for_trees and levels > 4 and plain:
            yield Source(plain[0], len(plain), len(plain) + 1)
        if for_trees:
            if phases := [n for n, step in steps.items() if step.is_embedded and step.period]:
                plain = [number for number in plain if steps[number].kind != "wave"] + phases
            plain = [] if levels > 4 else plain[:1] if levels == 2 else plain
        for number in plain + beside:
            yield Source(number, unclips=steps[number].kind == "scale" and not for_trees)


@dataclass(frozen=True)
class Features:
    sources: Ints32
    """For each: its input, its one-hots, its start and length in the table, and `unclips`."""
    table: Floats32

    @classmethod
    def fit(
        cls, sources: list[Source], inputs: Floats32, targets: Floats, weights: Floats
    ) -> tuple[Self, Floats32]:
        """Also the features of these rows. `targets[row, output]` is one-hot for classes."""
        known, targets = ~np.isnan(targets), centred(targets)
        outputs = np.argsort(-targets.var(axis=0), kind="stable")[:_MOST_ENCODED]
        if targets.shape[1] == 2 and np.allclose(targets[:, 0], -targets[:, 1]):
            outputs = outputs[:1]  # Two classes say the same.
        rows, cross_fitted, tables, size = list[tuple[int, ...]](), {}, [np.empty(0)], 0
        for first, one_hots, levels, unclips in sources:
            if not levels:
                has_outliers = np.abs(inputs[:, first]).max() >= _OUTLIER
                rows.append((first, 0, 0, 0, unclips and not has_outliers))
                continue
            ones = inputs[:, first : first + one_hots] > 0
            codes = ones @ np.arange(1, one_hots + 1) if one_hots else inputs[:, first].astype(int)
            for output in outputs:
                own = targets[:, output], weights * known[:, output]
                table, cross_fitted[len(rows)] = _target_encode(codes, levels, *own, not one_hots)
                rows.append((first, one_hots, size, levels, False))
                tables.append(table)
                size += levels
        fitted = cls(np.array(rows, np.int32), np.concatenate(tables, dtype=np.float32))
        features = fitted.transform(inputs)
        for number, column in cross_fitted.items():
            features[:, number] = column
        return fitted, features

    def __len__(self) -> int:
        return len(self.sources)

    def record(self) -> FeatureMap:
        return FeatureMap(sources=self.sources, table=self.table)

    def transform(self, inputs: Floats32) -> Floats32:
        features = np.empty((len(inputs), len(self)), np.float32)
        return run_kernel(take_features, self.record(), len(self), inputs, features)

    def inputs_of(self, features: Ints | slice) -> Ints:
        """Those that these features are made from."""
        spans = (range(first, first + max(count, 1)) for first, count, *_ in self.sources[features])
        return np.unique(np.array([number for span in spans for number in span], np.intp))

    def accepts(self, width: int) -> bool:
        first, one_hots, start, length, _ = self.sources.T.astype(np.int64)
        in_inputs = first + np.maximum(one_hots, 1) <= width
        return bool(
            (self.sources >= 0).all() & (in_inputs & (start + length <= len(self.table))).all()
        )

    def to_onnx(self, inputs: Value) -> Value:
        is_copy, table = self.sources[:, TABLE_LENGTH] == 0, inputs.graph.constant(self.table)
        parts = [_copies_onnx(inputs, self.sources[is_copy])] if is_copy.any() else []
        for first, one_hots, start, *_ in self.sources[~is_copy].tolist():
            code = inputs.take(first + np.arange(max(one_hots, 1)), axis=1)
            if one_hots:
                code = (code > 0).astype(np.float32) @ np.arange(1, one_hots + 1)[:, None]
            parts.append(table.take(code.astype(np.int64) + start))
        return joined(parts).take(np.argsort(np.argsort(~is_copy, kind="stable")), axis=1)


def run_kernel(
    kernel: Callable[..., None], record: Record, lines: int, inputs: Floats32, out: Floats32
) -> Floats32:
    """Fill `out` by a kernel that makes features of inputs, in so many lines of work space."""
    inputs, work = as_contiguous(inputs), np.empty(lines * LINE + CACHE_LINE, np.float32)
    aligned = round_up(address(work), CACHE_LINE)
    kernel(record, address(inputs), inputs.shape[1], len(inputs), aligned, address(out))
    return out


def centred(targets: Floats) -> Floats:
    """Less each output's mean, and 0 where they are not known."""
    has_any = ~np.isnan(targets).all(axis=0)
    return np.asarray(np.nan_to_num(targets - np.nanmean(np.where(has_any, targets, 0), axis=0)))


def _copies_onnx(inputs: Value, sources: Ints32) -> Value:
    copies, unclips = inputs.take(sources[:, INPUT], axis=1), sources[:, UNCLIPS]
    if not unclips.any():
        return copies
    limits = np.where(unclips, SOFT_LIMIT * MOST_SOFT, np.inf)
    held = copies.clip(-limits, limits)
    soft = held * (unclips / SOFT_LIMIT)
    return held / (soft * soft * -1 + 1).apply("Sqrt")


def _target_encode(
    codes: Ints, levels: int, y: Floats, weights: Floats, cross_fit: bool
) -> tuple[Floats, Floats]:
    """Each level's encoding and each row's, for a centred `y`, with a deviation of about 1."""
    inner = np.arange(len(y)) % _INNER_FOLDS
    counts, sums = (
        np.bincount(inner * levels + codes, own, _INNER_FOLDS * levels).reshape(-1, levels)
        for own in (weights, weights * y)
    )
    count, total, rows = counts.sum(axis=0), sums.sum(axis=0), max(weights.sum(), 1e-12)
    # The variance between levels, by the method of moments, sets the prior's worth in rows.
    variance, seen = max(np.sum(weights * y**2) / rows, 1e-24), count > 0
    explained = np.sum(total[seen] ** 2 / count[seen]) - (seen.sum() - 1) * variance
    between = max(explained / rows, variance / 1000)
    prior = max(variance - between, variance / 100) / between
    table = total / (count + prior) / between**0.5
    if not cross_fit:
        return table, table[codes]
    return table, ((total - sums) / (count - counts + prior))[inner, codes] / between**0.5
