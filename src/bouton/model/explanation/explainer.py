"""`Explainer`: the Shapley values of a model's predictions, in their own units."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from bouton.compute.threads import run_round_robin, thread_count
from bouton.core.arrays import Bools, Floats, Floats32, Ints
from bouton.core.checks import one_of
from bouton.core.notices import notify
from bouton.core.options import option_names, split_options
from bouton.evaluation.shapley import MixableRows, ShapleyEstimator
from bouton.files.options import ReadOptions
from bouton.model.base import BaseModel
from bouton.model.explanation.background import given_background, synthetic_background
from bouton.model.explanation.explanation import Explanation
from bouton.model.explanation.options import EFFORTS, Effort, ExplainOptions
from bouton.preprocessing.base import Transformed
from bouton.preprocessing.encoding import LazyInputs
from bouton.preprocessing.table import table_preprocessor

# A thread takes as many rows at a time as have this many coalitions for one estimator.
_BLOCK_COALITIONS = 50_000
# After the first so many seconds, a longer wait than the second is announced.
_TRIAL_SECONDS, _LONG_SECONDS = 3, 60
_ALL = slice(None)


class Explainer:
    """The `keywords` are the `ExplainOptions`, and the reader's for any rows."""

    def __init__(
        self, model: BaseModel, keywords: Mapping[str, Any], usual_effort: str = "medium"
    ) -> None:
        self._model, self._encoding = model, table_preprocessor(model.intake).encoding
        known = {*model.summary.unread, *(column.name for column in self._encoding.columns)}
        self.inputs = [name for name in model.summary.columns if name in known]
        """The model's columns, and those that feature selection dropped, which contribute 0."""
        for_reader = option_names(ReadOptions)
        (options,) = split_options(keywords, ExplainOptions, also=for_reader)
        self.reading = {name: keywords[name] for name in for_reader if name in keywords}
        self._effort, self._output = options.effort or usual_effort, _output(model, options.of)
        self._background = (
            synthetic_background(model)
            if options.background is None
            else given_background(model, options.background, self.reading)
        )
        self._base = model.outputs(*self._background).mean(axis=0)
        self._estimators, self._games = self._plan(EFFORTS[self._effort])
        self._has_announced = False

    def _plan(self, effort: Effort) -> tuple[list[ShapleyEstimator], int]:
        """The estimators, and what the sum of their games is divided by.

        Shapley values are linear. So each fold's members can have coalitions of their own, which
        cost no more than sharing them, and give far less error in the mean.
        """
        model, background, count = self._model, self._background, len(self._background.inputs)
        walks = max(effort.walks // count, effort.least_walks)
        if self._reads(model).sum() <= effort.exact:
            return [self._estimator(model, background, None)], count
        folds = [replace(model, ensemble=own, threads=1) for own in model.ensemble.by_fold()]
        if self._effort == "low":  # The folds share out the background.
            games = np.arange(count * math.ceil(len(folds) / count))
            parts = [background.take(games[n :: len(folds)] % count) for n in range(len(folds))]
            walks = max(effort.walks // len(games), effort.least_walks)
            pairs = enumerate(zip(folds, parts, strict=True))
            return [self._estimator(*pair, walks, seed) for seed, pair in pairs], len(games)
        estimators = [self._estimator(fold, background, walks, n) for n, fold in enumerate(folds)]

        def jensen_gap(inputs: Floats32, cells: Floats) -> Floats:
            """What the folds' summed predictions miss, as the ensemble averages their logits."""
            logits = [fold.logits(inputs, cells) for fold in folds]
            whole = model.outputs_of(sum(logits[1:], logits[0]) / len(folds), cells)
            return sum((whole - model.outputs_of(own, cells) for own in logits), 0 * whole)

        if len(folds) > 1:
            rest = self._estimator(model, background, walks // 2, len(folds))
            estimators.append(replace(rest, predict=jensen_gap))
        return estimators, count * len(folds)

    def _estimator(
        self, model: BaseModel, background: MixableRows, walks: int | None, seed: int = 0
    ) -> ShapleyEstimator:
        sources = self._encoding.sources, self._encoding.cell_sources
        predict = replace(model, threads=1).outputs
        return ShapleyEstimator(predict, self._reads(model), sources, background, walks, seed)

    def _reads(self, model: BaseModel) -> Bools:
        """A trend reads its column's cells, and so does whatever has a column without inputs."""
        columns, sources = np.arange(len(self._encoding.columns)), self._encoding.sources
        edges = model.trends.edges if model.trends else ()
        sloped = [edge.column for edge in edges if any(edge.slope)]
        read = np.isin(columns, [*sources[model.ensemble.inputs_read()], *sloped])
        return np.asarray(read | ~np.isin(columns, sources))

    def batches(self, data: Any) -> Iterator[Transformed]:
        """The rows to explain. A large file comes in parts."""
        model = self._model
        return model.monitored(
            model.intake.transform_batches(data, self.reading, model.target.names)
        )

    def explain(
        self, given: Transformed, chosen: Ints | slice = _ALL, words: bool = True
    ) -> Explanation:
        """All these rows, or the `chosen` ones, and unless told otherwise their texts' `words`."""
        assert given.cells is not None
        cells, names = given.cells[:, chosen], self._model.target.output_names
        written = given.table.raw[[column.name for column in self._encoding.columns]][chosen]
        predicted = self._model.outputs(LazyInputs(self._encoding, cells), cells)
        outputs = predicted.argmax(axis=1)
        if self._output is not None:
            outputs[:] = self._output
        base, predicted = self._base[outputs], predicted[np.arange(len(outputs)), outputs]
        shares = self._totals(cells, outputs) / self._games
        # Rounding, and low effort, leave a remainder. It goes to each in proportion to its size.
        sizes = np.abs(shares)
        total, remainder = sizes.sum(axis=1), predicted - base - shares.sum(axis=1)
        shares += sizes * (remainder / np.where(total > 0, total, 1))[:, None]
        of, mattered = np.array(names, object)[outputs], np.full(shares.shape, None)
        texts = [n for n in self._encoding.projected if self._encoding.columns[n].kind == "text"]
        for column in texts if words else ():
            from bouton.model.explanation.words import words_that_matter

            for row, text in enumerate(written.to_series(column)):
                if isinstance(text, str) and (sign := np.sign(shares[row, column])):
                    own = column, text, cells[:, row], sign * self._direction(outputs[row])
                    mattered[row, column] = words_that_matter(self._model, self._encoding, *own)
        return Explanation(written, cells.T, of, base, shares, mattered)

    def _direction(self, output: int) -> Floats:
        """In which the logits raise this output. A class gains only against the others."""
        own = np.eye(1, self._model.target.outputs, output)[0]
        return np.asarray(own - own.mean() * self._model.target.objective.exclusive)

    def _totals(self, cells: Floats, outputs: Ints) -> Floats:
        totals = np.zeros((len(outputs), len(self._encoding.columns)))
        threads, started, done = thread_count(self._model.threads), perf_counter(), list[int]()
        most = _BLOCK_COALITIONS // self._estimators[0].coalitions
        length = max(1, min(most, math.ceil(len(totals) / threads)))

        def fill(starts: range) -> Iterator[None]:
            for start in starts:
                block = slice(start, start + length)
                rows = MixableRows(self._encoding.inputs(cells[:, block]), cells[:, block])
                for estimator in self._estimators:
                    yield from estimator.add(rows, outputs[block], totals[block])
                done.append(length)

        def announce_wait() -> None:
            spent = perf_counter() - started
            if done and spent > _TRIAL_SECONDS and not self._has_announced:
                self._has_announced, seconds = True, spent * len(totals) / sum(done)
                if seconds > _LONG_SECONDS:
                    cure = "" if self._effort == "low" else " With --effort low it is far quicker."
                    text = "Explaining {rows:#row} takes about {minutes:#minute}." + cure
                    notify(text, rows=len(totals), minutes=round(seconds / 60))

        starts = range(0, len(totals), length)
        jobs = (fill(starts[thread::threads]) for thread in range(threads))
        run_round_robin(jobs, threads, announce_wait)
        return totals


def _output(model: BaseModel, of: Any) -> int | None:
    """None stands for each row's predicted class."""
    target = model.target
    if not target.objective.exclusive:
        return 0 if of is None else target.names.index(one_of("of", of, target.names))
    if of is not None:
        return target.index_of(of, "of")
    return None if target.positive is None else target.positive_index
