"""Forecasts: `competitions [NAME ...]`, `published [NAME ...]`, `single`, `chronos` or `scaling`.

The default is all of them. Everything runs on one thread. The errors of CatBoost and statsmodels
depend only on their inputs, and are kept in the temporary folder.
"""

import itertools
import logging
import tempfile
import warnings
from datetime import datetime
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from joblib import Memory

import bouton
from benchmarks.common import SHARED, geometric_mean, print_row
from bouton.ensemble.options import NetworkOptions
from bouton.files.options import ReadOptions
from bouton.forecasting.backtest import Backtest
from bouton.forecasting.data.durations import Duration
from bouton.forecasting.data.layout import read_time_series
from bouton.forecasting.hybrid.features import FeatureBuilder, as_frame
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.options import TimeSeriesOptions
from bouton.forecasting.spec import ForecastSpec
from bouton.forecasting.task import TrainingOptions
from bouton.forecasting.training import run_backtest
from bouton.preprocessing.screening import reason_to_leave_out

cached = Memory(Path(tempfile.gettempdir()) / "bouton-forecast-peers", verbose=0).cache

# Each set's step, as a count and a unit, and its season.
COMPETITIONS = {
    "m4_hourly": (1, "h", 24),
    "m3_monthly": (1, "mo", 12),
    "m3_quarterly": (3, "mo", 4),
    "tourism_monthly": (1, "mo", 12),
    "tourism_quarterly": (3, "mo", 4),
}

JFK = "weather/jfk_asos_2019_2020.csv.gz", {"mark_value": "T=0"}, ()
SEOUL = "weather/seoul_kma_2022.csv.gz", {"mark_value": "RN=-9=0"}, ()
SEOUL_BIKES = "as-published/seoul_bike.csv", {}, ("Date", "Hour")
MONTREAL = "as-published/montreal_bikes.csv", {}, ()
TASKS = {
    "JFK rain": (JFK, "p01i", 0, ("1h", "6h")),
    "Seoul rain": (SEOUL, "RN", 0, ("1h", "6h")),
    "JFK temperature": (JFK, "tmpf", None, ("1h", "24h")),
    "Seoul temperature": (SEOUL, "TA", None, ("1h", "24h")),
    "Seoul bikes": (SEOUL_BIKES, "Rented Bike Count", None, ("1h", "24h")),
    "Montreal bikes": (MONTREAL, "Berri 1", None, ("1d", "7d")),
}
FEW = ["skyc1", "sknt", "p01i"]
MORE = ["skyc2", "skyc3", "skyl1", "tmpf", "dwpf", "relh", "drct", "mslp", "vsby", "gust"]


def backtest_of(source, target, ahead, above, reading=None, time=()):
    """The backtest of `bouton.forecast`, without its second training on the whole series."""
    layout, data = read_time_series(
        source, target, TimeSeriesOptions(time), ReadOptions(**reading or {})
    )
    spec = ForecastSpec.of(data, Duration.parse("ahead", ahead), above)
    backtest = Backtest.of_last_fifth(data, spec)
    forecasts = run_backtest(
        backtest, layout, TrainingOptions(NetworkOptions(), seed=0, threads=1)
    )[1]
    return backtest.score(forecasts), backtest, layout


@cached
def catboost(inputs, y, later_inputs, are_classes):
    from catboost import CatBoostClassifier, CatBoostRegressor

    labels = [place for place, column in enumerate(inputs.values()) if column.dtype.kind == "U"]
    kind = CatBoostClassifier if are_classes else CatBoostRegressor
    model = kind(thread_count=1, verbose=False, allow_writing_files=False, cat_features=labels)
    model.fit(pd.DataFrame(inputs), y)
    later = pd.DataFrame(later_inputs)
    return model.predict_proba(later)[:, 1] if are_classes else model.predict(later)


def catboost_errors(backtest, layout):
    """On bouton's own features. Of the value and, for a number, its change."""
    spec, train = backtest.spec, backtest.train
    lags = Lags.choose(train, spec.horizon)
    exogenous = [name for name in layout.exogenous if not reason_to_leave_out(train.frame[name])]

    def table(data, samples):
        features = FeatureBuilder(data, samples, spec, lags).build(exogenous, ())
        return {
            v.name: v.fill_null("").to_numpy().astype(str) if v.dtype == pl.String else v.to_numpy()
            for v in as_frame(features)
        }

    samples, y = spec.labelled_samples(backtest.train)
    inputs, later = table(backtest.train, samples), table(backtest.data, backtest.samples)
    forecasts = [catboost(inputs, y, later, not spec.is_regression)]
    if spec.is_regression:
        now = f"{spec.target}, 0 steps ago"
        forecasts.append(later[now] + catboost(inputs, y - inputs[now], later, False))
    return [np.sqrt(np.mean((forecast - backtest.actual) ** 2)) for forecast in forecasts]


def published(names):
    if not names or "routine" in names:
        jfk = bouton.read_table(SHARED / "data" / JFK[0], **JFK[1])
        routine = jfk.filter(pl.col("valid").dt.minute() == 51)
        print_row("Rain in an hour from JFK's routine reports", "Brier score", header=True)
        for label, columns in ("Cloud, wind and rain", FEW), ("Ten more columns", FEW + MORE):
            verdict = backtest_of(routine[["valid", *columns]], "p01i", "1h", 0)[0]
            print_row(label, f"{verdict.scores['brier']:.4f}")
        print()
    peers = "CatBoost", "CatBoost, change", "Best baseline"
    print_row("Series", "Horizon", "bouton", *peers, "Verdict", "80%", "95%", header=True)
    ratios = []
    for name, ((file, reading, time), target, above, aheads) in TASKS.items():
        for ahead in aheads if not names or name in names else ():
            verdict, *parts = backtest_of(
                SHARED / "data" / file, target, ahead, above, reading, time
            )
            ours, baseline = (
                scores["rmse"] if above is None else scores["brier"] ** 0.5
                for scores in (verdict.scores, verdict.baselines[verdict.rival])
            )
            theirs = catboost_errors(*parts)
            ratios.append((ours / theirs[0], ours / theirs[-1], ours / min(theirs)))
            figures = [f"{error:.4g}" for error in (ours, *theirs)] + [""] * (2 - len(theirs))
            covered = [f"{share:.0%}" for share in verdict.coverage.values()] or ["", ""]
            print_row(name, ahead, *figures, f"{baseline:.4g}", verdict.result, *covered)
    for peer, own in zip(("value", "change", "better one"), np.transpose(ratios), strict=False):
        print(f"Against CatBoost on the {peer}: {geometric_mean(own):.3f}")


@cached
def exponential_smoothing(values, horizon):
    """The best by AICc of the fifteen models that R's `ets` tries."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    trends = (None, False), ("add", False), ("add", True)
    forms = itertools.product(("add", "mul"), trends, (None, "add", "mul"))
    fits = (
        ETSModel(pd.Series(values), error, *trend, season, 12).fit(disp=False)
        for error, trend, season in forms
        if (error, season) != ("add", "mul")
    )
    return min(fits, key=lambda fit: fit.aicc).forecast(horizon).to_numpy()


class Competition(NamedTuple):
    name: str
    histories: list
    future: np.ndarray

    @classmethod
    def read(cls, name, every=1):
        table = pl.read_csv(
            SHARED / f"data/series/{name}.csv.gz", schema_overrides={"value": float}
        )
        past, future = (
            [own["value"].to_numpy() for own in table.filter(test=test).partition_by("series")]
            for test in (0, 1)
        )
        return cls(name, past[::every], np.array(future[::every]))

    def log(self, histories):
        """The files have no dates, so every history ends on the same one."""
        count, unit, _ = COMPETITIONS[self.name]
        back = np.concatenate([np.arange(len(own))[::-1] for own in histories])
        series = np.repeat(np.arange(len(histories)), list(map(len, histories)))
        table = pl.DataFrame({"series": series, "time": -count * back, "y": np.hstack(histories)})
        offsets = pl.format("{}" + unit, "time")
        return table.with_columns(time=pl.lit(datetime(2020, 1, 1)).dt.offset_by(offsets))

    def forecast(self, histories):
        """[series, horizon, column]: the forecast and the intervals' ends."""
        horizon = self.future.shape[1]
        made = bouton.forecast(
            self.log(histories), "y", horizon, every_step=True, series="series", threads=1
        )
        columns = "forecast", "low_80", "high_80", "low_95", "high_95"
        return made.upcoming.select(columns).to_numpy().reshape(len(histories), horizon, -1)

    def seasonal_naive(self):
        season, horizon = COMPETITIONS[self.name][2], self.future.shape[1]
        return np.array([np.resize(own[-season:], horizon) for own in self.histories])

    def mase(self, forecasts):
        season = COMPETITIONS[self.name][2]
        scales = [np.abs(own[season:] - own[:-season]).mean() for own in self.histories]
        return f"{np.mean(np.abs(forecasts - self.future).mean(axis=1) / scales):.3f}"

    def scores(self, values):
        is_inside = (values[..., 1::2] <= self.future[..., None]) & (
            self.future[..., None] <= values[..., 2::2]
        )
        return self.mase(values[..., 0]), *(f"{c:.1%}" for c in is_inside.mean(axis=(0, 1)))


def competitions(names):
    print_row("Set", "Series", "MASE", "Seasonal naive", "80%", "95%", "Seconds", header=True)
    for competition in map(Competition.read, names or COMPETITIONS):
        started = process_time()
        values = competition.forecast(competition.histories)
        seconds = f"{process_time() - started:.1f}"
        mase, *covered = competition.scores(values)
        naive = competition.mase(competition.seasonal_naive())
        print_row(competition.name, f"{len(values):,}", mase, naive, *covered, seconds)


def single(_):
    """Every 15th of M3's monthly series, each with a forecaster of its own."""
    competition = Competition.read("m3_monthly", every=15)
    ours = np.vstack([competition.forecast([own]) for own in competition.histories])
    theirs = np.array([exponential_smoothing(own, 18) for own in competition.histories])
    print_row(f"{len(ours)} monthly series, one by one", "MASE", "80%", "95%", header=True)
    print_row("bouton", *competition.scores(ours))
    print_row("Exponential smoothing", competition.mase(theirs), "", "")


def chronos(_):
    """Chronos-2 with its defaults. Only its prediction is timed, and all that bouton does."""
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(1)
    competition = Competition.read("m4_hourly")
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    inputs = [torch.tensor(own, dtype=torch.float32) for own in competition.histories]

    def pretrained():
        medians = pipeline.predict_quantiles(inputs, prediction_length=48, quantile_levels=[0.5])[0]
        return np.array([own.numpy().ravel() for own in medians])

    def ours():
        return competition.forecast(competition.histories)[..., 0]

    print_row("m4_hourly", "MASE", "Processor seconds", header=True)
    for name, forecast in ("bouton", ours), ("Chronos-2", pretrained):
        started = process_time()
        print_row(name, competition.mase(forecast()), f"{process_time() - started:.1f}")


def scaling(_):
    """With default settings, on hourly waves with noise."""
    print_row("Series", "Rows", "Processor seconds", header=True)
    rng = np.random.default_rng(0)
    # The first loads the kernels.
    for count, length in (1, 200), (50, 400), (500, 400), (1, 20_000), (1, 200_000):
        waves = 5 + np.sin(2 * np.pi * (np.arange(length) / 24 + rng.random((count, 1))))
        noisy = waves + rng.normal(0, 0.3, waves.shape)
        competition, started = Competition("m4_hourly", noisy, noisy[:, :24]), process_time()
        competition.forecast(list(noisy))
        if length > 200:
            print_row(f"{count:,}", f"{noisy.size:,}", f"{process_time() - started:.1f}")


def main(arguments):
    logging.getLogger("bouton").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (competitions, published, single, chronos, scaling)}
    for name in arguments[:1] or parts:
        parts[name](arguments[1:])
