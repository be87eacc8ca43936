"""What the ensemble relies on in every member. A new one joins by entering the registry."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from time_series import noise, series_of

from bouton.ensemble.options import NetworkOptions
from bouton.files.options import ReadOptions
from bouton.forecasting.data.layout import read_time_series
from bouton.forecasting.ensemble.members.registry import MEMBERS
from bouton.forecasting.options import TimeSeriesOptions
from bouton.forecasting.spec import ForecastSpec
from bouton.forecasting.task import Task, TrainingOptions

SPEC = ForecastSpec("y", "5 days", 5, every_step=True)
OPTIONS = TrainingOptions(NetworkOptions("low", "network", hidden="16", epochs=8), 0, 1)
WEEK = np.array([0, 1, 2, 3, 10, 14, 5])


def shops(length=700, sizes=(1, 300)):
    """A weekly pattern, with noise of the shop's size and a gap now and then.

    `x` foretells the noise, or the hybrid would drop its correction and never read its features.
    """
    for seed, size in enumerate(sizes):
        lead = noise(length + 1, seed)
        sold = size * (40 + np.resize(WEEK, length) + lead[:-1])
        sold[50::31] = np.nan
        yield series_of(sold, "1d", shop=[f"shop {seed}"] * length, x=lead[1:])


def task_of(logs):
    options = TimeSeriesOptions(series="shop")
    layout, data = read_time_series(pl.concat(logs), "y", options, ReadOptions())
    return Task(data, layout, SPEC, OPTIONS)


@pytest.fixture(scope="module")
def data():
    return task_of(shops()).data


@pytest.fixture(scope="module", params=MEMBERS)
def member(request):
    return MEMBERS[request.param].fit(task_of(shops(300)))


def samples_between(data, first, last):
    days = data.steps[data.observed] - data.steps.min()
    return SPEC.samples(data.observed[(first <= days) & (days <= last)])


def test_it_learns_a_season_at_any_scale(member, data):
    samples = samples_between(data, 300, 690)
    errors = member.predict(data, samples) - data.numbers("y")[data.shift(*samples)]
    for series, size in enumerate((1, 300)):
        assert np.nanstd(errors[data.series[samples.origins] == series]) < 1.25 * size


@pytest.mark.parametrize("origin", [0, 3, 320])
def test_no_forecast_sees_its_future(member, data, origin):
    samples, is_later = samples_between(data, origin, 400), data.steps > data.steps.min() + origin
    changed = data.with_target(np.where(is_later, 1e4 * noise(len(is_later)), data.numbers("y")))
    lead = np.where(is_later, 99, data.numbers("x"))
    changed = replace(changed, frame=changed.frame.with_columns(x=lead))
    before, after = (member.predict(own, samples) for own in (data, changed))
    is_earlier = ~is_later[samples.origins]
    np.testing.assert_array_equal(before[is_earlier], after[is_earlier])
    assert np.all(before[~is_earlier] != after[~is_earlier])


def test_it_reads_no_more_than_its_context(member, data):
    tail = data.tail(member.context_length)
    assert len(tail.steps) < len(data.steps)
    whole, cut = (member.predict(own, SPEC.samples(own.latest)) for own in (data, tail))
    assert cut == pytest.approx(whole, rel=1e-6)


@pytest.mark.parametrize("values", [[5.0], [0.0] * 30, [-3.0, np.nan, np.nan, 1e12], [7.0] * 200])
def test_any_new_series_gets_a_finite_forecast(member, values):
    odd = series_of(values, "1d", shop=["new"] * len(values), x=noise(len(values)))
    data = task_of([*shops(60), odd]).data
    assert np.isfinite(member.predict(data, SPEC.samples(data.observed))).all()


def test_its_saved_form_gives_the_same_and_holds_no_rows(member, data):
    saved, samples = member.to_saved(), samples_between(data, 600, 620)
    text = json.dumps(saved.facts, allow_nan=False)
    loaded = type(member).from_saved(saved._replace(facts=json.loads(text)))
    np.testing.assert_array_equal(loaded.predict(data, samples), member.predict(data, samples))
    values = data.numbers("y")[data.observed]
    assert sum(str(value)[:9] in text for value in values) < 10
    assert sum(np.isin(np.float32(values), np.float32(a)).sum() for a in saved.arrays.values()) < 10


def test_a_later_fit_repeats_and_leaves_the_earlier_one_alone(member, data):
    samples, task = samples_between(data, 600, 620), task_of(shops(350))
    before = member.predict(data, samples)
    one, two = (member.fit(task, member).predict(data, samples) for _ in range(2))
    np.testing.assert_array_equal(one, two)
    np.testing.assert_array_equal(member.predict(data, samples), before)


@pytest.mark.parametrize("lacks", ["nothing", "rows", "values"])
@pytest.mark.parametrize(("share", "method"), [(0.1, "higher"), (0.9, "lower")])
def test_a_rolling_quantile_is_that_of_its_own_series_and_steps(share, method, lacks):
    data = task_of(shops(90)).data
    if lacks == "rows":
        data = data.filter(data.steps % 9 > 0)
    values = np.where((data.steps % 9 == 4) & (lacks == "values"), np.nan, data.numbers("y"))
    values[data.series.searchsorted(data.series)] = 1
    windows = (
        values[(data.series == series) & (step - 50 < data.steps) & (data.steps <= step)]
        for series, step in zip(data.series, data.steps, strict=True)
    )
    expected = [np.nanquantile(own, share, method=method) for own in windows]
    np.testing.assert_array_equal(data.rolling_quantile(values, share, 50), expected)


@pytest.mark.parametrize("name", MEMBERS)
@pytest.mark.parametrize("length", [2, 12, 24])
def test_on_a_few_rows_it_works_or_sits_out(name, length):
    task = task_of(shops(length, sizes=[1]))
    if member := MEMBERS[name].fit(task):
        assert member.predict(task.data, SPEC.samples(task.data.latest)) == pytest.approx(
            np.full(5, 45), abs=25
        )
