"""A statistical baseline, and networks that correct its errors, after Zhang (2003).

It is one global model for all series, and forecasts each horizon directly. The networks are
cross-validated on blocks of time, and their correction is shrunk by how well it did out of fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.checks import require_memory
from bouton.core.errors import InputError, counted
from bouton.core.json_record import JsonRecord
from bouton.files.model_file import Saved, nest, unnest
from bouton.forecasting.data.public_holidays import HOLIDAY
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.hybrid import table_model
from bouton.forecasting.hybrid.baseline import StatisticalBaseline
from bouton.forecasting.hybrid.features import Feature, FeatureBuilder, as_frame
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.hybrid.table_model import FeatureTable
from bouton.forecasting.naive import TransitionMatrix
from bouton.forecasting.spec import ForecastSpec, Samples
from bouton.forecasting.task import Task
from bouton.forecasting.time_blocks import clustered_standard_error, time_blocks
from bouton.model.model import Model
from bouton.preprocessing.privacy import are_withheld

_BYTES_PER_CELL = 40
# Two for each fold. Shorter blocks could be predicted from their neighbours, as the future cannot.
_CV_BLOCKS = 10
# In a series shorter than so many horizons, every validation block overlaps the training blocks.
MIN_HORIZONS = 20
_FEW_SAMPLES, _MOST_SAMPLES = 250, 40_000
# The standard errors that a correction must pass. A rare event falls in few blocks, so even real
# skill at classes is never very significant.
_Z_REGRESSION, _Z_CLASSIFICATION = 2.5, 1.0


@dataclass(frozen=True)
class FeaturePipeline(JsonRecord):
    """Turns samples into rows for the table model."""

    spec: Annotated[ForecastSpec, "question"]
    lags: Annotated[Lags, "reach"]
    exogenous: Annotated[tuple[str, ...], "others"]
    known: tuple[str, ...]
    baseline: Annotated[StatisticalBaseline | None, "reference"]
    """None for a categorical target."""

    def transform(
        self, data: TimeSeries, samples: Samples, cased: Sequence[str] = ()
    ) -> tuple[FeatureTable, Floats, Floats]:
        """The features, and the level and scale that normalise a number."""
        count, is_regression = len(samples.origins), self.spec.is_regression
        size = count * (30 + 4 * len(self.exogenous)) * _BYTES_PER_CELL
        cure = "Give a longer --step, or leave columns out with --ignore."
        require_memory(size, f"Making the features of {data.name}", cure)
        level, scale, features = np.zeros(count), np.ones(count), []
        if self.baseline:
            level, scale = self.baseline.predict(data, samples, self.lags)
            features = [Feature("reference", level), *[Feature("unit", scale)] * is_regression]
        builder = FeatureBuilder(data, samples, self.spec, self.lags)
        for feature in builder.build(self.exogenous, self.known, cased):
            if feature.is_level and is_regression:
                feature = feature._replace(values=(feature.values - level) / scale)
            features.append(feature)
        cased = [feature.name for feature in features if feature.keep_case]
        return FeatureTable(data.name, as_frame(features), cased), level, scale


@dataclass(frozen=True)
class HybridModel:
    pipeline: FeaturePipeline
    model: Model
    shrinkage: float
    """The factor on the networks' correction: 0 leaves the baseline, and 1 applies all of it."""
    last_step: int
    """Of the training data."""
    chain: TransitionMatrix | None = None
    """The baseline for probabilities."""
    widening: float = 0.0
    floor: float | None = None
    """In files from before the ensemble: the intervals' growth with each step, and a bound."""

    @classmethod
    def fit(cls, task: Task) -> Self:
        data, layout, spec, options = task
        samples, actual = spec.labelled_samples(data)
        if not spec.is_regression and actual.min() == actual.max():
            raise InputError(
                f"Up to {data.frequency.format_step(data.steps.max())}, {data.name} always gives "
                f"the same answer to '{spec}' Ask of something that both happens and fails to."
            )
        if spec.is_regression:  # A class may be rare, and need every sample.
            kept = np.sort(np.random.default_rng(0).permutation(len(actual))[:_MOST_SAMPLES])
            samples, actual = samples.take(kept), actual[kept]
        lags = Lags.choose(data, spec.horizon)
        baseline = None if spec.classes else StatisticalBaseline.fit(data, samples, lags)
        pipeline = FeaturePipeline(spec, lags, layout.exogenous, layout.known, baseline)
        cased = [name for name, column in layout.schema.items() if column.keep_case]
        public = _without_private_labels(data, layout.exogenous)
        features, level, scale = pipeline.transform(public, samples, cased)

        steps, network = data.steps[samples.origins], options.network
        blocks = time_blocks(steps, spec.horizon, _CV_BLOCKS)
        # Train less where the correction will be dropped, or is hardly ever significant.
        if is_too_short := len(np.unique_counts(steps).values) < MIN_HORIZONS * spec.horizon:
            token = replace(network, effort="low", epochs=1, families="network")
            options = options._replace(network=token)
        elif len(steps) < _FEW_SAMPLES and network.effort == "medium":
            options = options._replace(network=replace(network, effort="low"))
        y = ((actual - level) / scale)[:, None] if spec.is_regression else actual
        model, out_of_fold = table_model.fit(features, spec.table_target, y, blocks, options)

        def shrink(residuals: Floats, corrections: Floats) -> float:
            return 0.0 if is_too_short else _shrinkage(residuals, corrections, steps, spec)

        last_step = int(data.steps[data.latest].max())
        if not spec.is_regression:
            chain = TransitionMatrix.fit(data, spec, samples, actual)
            prior = chain.predict(data, spec, samples)
            factor = shrink(spec.as_forecasts(y) - prior, out_of_fold - prior)
            return cls(pipeline, model, factor, last_step, chain)
        return cls(pipeline, model, shrink(y, out_of_fold), last_step)

    @property
    def spec(self) -> ForecastSpec:
        return self.pipeline.spec

    @property
    def exogenous(self) -> tuple[str, ...]:
        """Those that have an effect, which is through the correction alone."""
        return self.pipeline.exogenous if self.shrinkage else ()

    @property
    def known(self) -> tuple[str, ...]:
        return self.pipeline.known if self.shrinkage else ()

    @property
    def context_length(self) -> int:
        return self.pipeline.lags.context_length(self.spec.horizon)

    @property
    def longest_lag(self) -> int:
        return self.pipeline.lags.longest_lag

    @property
    def description(self) -> str:
        lags, table = self.pipeline.lags, self.model.summary
        seasonal = f", seasonal lags of a {' and a '.join(lags.seasons)}," if lags.seasons else ""
        baseline = "a Markov chain" if self.chain else "a combination of simple forecasts"
        account = (
            f"From {lags.recent} recent lags{seasonal} and rolling windows the hybrid model makes "
            f"{counted(len(table.columns), 'feature')} for a table model"
        )
        if self.shrinkage:
            return f"{account}, which corrects {baseline}."
        return f"{account}. Cross-validation did not show that it helps, so {baseline} is left."

    def check_coverage(self, coverage: float) -> None:
        if self.model.ranges:
            self.model.ranges.check_coverage(coverage)

    def predict(
        self, data: TimeSeries, samples: Samples, coverages: Sequence[float], threads: int | None
    ) -> Floats:
        """For each sample the classes' probabilities, or the value and each interval's ends."""
        spec, baseline = self.spec, self.pipeline.baseline
        if self.chain:
            chances = self.chain.predict(data, spec, samples)
            if self.shrinkage:
                features = self.pipeline.transform(data, samples)[0]
                predictions = table_model.predict(self.model, features, threads)[0]
                chances = chances + self.shrinkage * (predictions - chances)
            is_cumulative = spec.within and spec.every_step
            return _monotone(chances, samples, spec.positive_index) if is_cumulative else chances
        if baseline and not self.shrinkage and not coverages:
            return baseline.levels(data, samples, self.pipeline.lags)[:, None]
        features, level, scale = self.pipeline.transform(data, samples)
        predictions, widths = table_model.predict(self.model, features, threads)
        assert widths is not None
        widths = widths * (1 + self.widening * samples.ahead[:, None])
        offsets = widths * np.append(0, table_model.interval_quantiles(self.model, coverages))
        values = level[:, None] + scale[:, None] * (self.shrinkage * predictions + offsets)
        return np.asarray(np.clip(values, self.floor, None))

    def to_saved(self) -> Saved:
        model = self.model.to_saved()
        facts = self.pipeline.to_json() | {
            "model": model.facts,
            "trust": self.shrinkage,
            "last_step": self.last_step,
            "widening": self.widening,
            "lowest": self.floor,
        }
        rates = {"rates": self.chain.probabilities} if self.chain else {}
        return Saved("predictor", facts, nest("model", model.arrays) | rates)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        facts, arrays = saved.facts, saved.arrays
        return cls(
            pipeline := FeaturePipeline.from_json(facts),
            Model.from_saved(Saved("table model", facts["model"], unnest("model", arrays))),
            facts["trust"],
            facts["last_step"],
            None if pipeline.spec.is_regression else TransitionMatrix(arrays["rates"]),
            facts["widening"],
            facts["lowest"],
        )


def _without_private_labels(data: TimeSeries, columns: Sequence[str]) -> TimeSeries:
    """The table model cannot tell a stray note itself, as a row recurs in many samples."""
    frame = data.frame
    for values in (data.frame[name] for name in columns if name != HOLIDAY):
        if values.dtype == pl.String:
            labels, rows = values.rename("label").drop_nulls().value_counts()
            # An empty cell is the usual label of a column of notes.
            are_private = are_withheld(labels, rows.to_numpy(), values.fill_null(""))
            frame = frame.with_columns(values.replace(labels.filter(are_private), None))
    return replace(data, frame=frame)


def _shrinkage(residuals: Floats, corrections: Floats, steps: Ints, spec: ForecastSpec) -> float:
    """The least-squares factor on the corrections, up to 1, shrunk by its own standard error."""
    z = _Z_REGRESSION if spec.is_regression else _Z_CLASSIFICATION
    products = np.sum(residuals * corrections, axis=1)
    mean, margin = products.mean(), z * clustered_standard_error(products, steps, spec.horizon)
    if mean <= margin:
        return 0.0
    slope = mean / np.mean(np.sum(corrections**2, axis=1))
    return float(min(slope, 1) * (1 - (margin / mean) ** 2))


def _monotone(chances: Floats, samples: Samples, positive: int) -> Floats:
    """An event is at least as likely in a longer window from the same origin."""
    frame = pl.DataFrame({"origin": samples.origins, "chance": chances[:, positive]})
    rising = frame.select(pl.col("chance").cum_max().over("origin")).to_series().to_numpy()
    return np.column_stack([1 - rising, rising] if positive else [rising, 1 - rising])
