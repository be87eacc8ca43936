"""Forecasts of synthetic series. Each side backtests on the last fifth, then trains on all."""

import json
from functools import partial

import numpy as np
import pandas as pd

import bouton
from benchmarks.interfaces import forecasting_peers as peers
from benchmarks.interfaces.race import Race, command, python


def meters(count, hours):
    """Each meter's load follows the day, the week, the cold and a drift of its own."""
    rng, hour = np.random.default_rng(count), np.arange(hours)

    def drift(memory):
        return pd.Series(rng.standard_normal(hours)).ewm(span=memory).mean() * memory**0.5

    cold = 4 * drift(100) + 3 * np.cos(2 * np.pi * hour / 24) + 6 * np.cos(hour / 1400)
    is_busy = (hour // 24 % 7 < 5) * np.exp(-(((hour % 24 - 13) / 4) ** 2))
    return pd.concat(
        pd.DataFrame(
            {
                "time": pd.date_range("2024-01-01", periods=hours, freq="h"),
                "meter": f"M{number}",
                "cold": cold.round(1),
                "wind": np.abs(3 * drift(12)).round(1),
                "load": rng.uniform(20, 60)
                * (1 + is_busy + 0.04 * np.maximum(cold, 0))
                * np.exp(0.05 * drift(50) + rng.normal(0, 0.04, hours)),
            }
        ).round({"load": 2})
        for number in range(count)
    ).reset_index(drop=True)


def sales(months):
    rng, month = np.random.default_rng(months), np.arange(months)
    level = 200 + np.cumsum(rng.normal(1, 2, months))
    sold = level * (1 + 0.2 * np.sin(2 * np.pi * month / 12) + rng.normal(0, 0.03, months))
    return pd.DataFrame({"time": pd.date_range("2015", periods=months, freq="MS"), "sold": sold})


def receipts(items, weeks):
    """A row for each sale. Each item has a rate that drifts, and follows the week."""
    rng, day = np.random.default_rng(items), np.arange(7 * weeks)
    drift = np.cumsum(rng.normal(0, 0.03, (items, len(day))), axis=1)
    rates = rng.uniform(1, 8, (items, 1)) * np.exp(drift) * (1 + 0.6 * (day % 7 > 4))
    item, day = np.divmod(np.arange(rates.size).repeat(rng.poisson(rates).ravel()), len(day))
    minutes = day * 24 * 60 + rng.integers(8 * 60, 20 * 60, len(day))
    columns = {"time": pd.Timestamp("2024") + pd.to_timedelta(minutes, "min")}
    columns |= {"item": [f"I{n}" for n in item], "units": rng.integers(1, 4, len(day))}
    return pd.DataFrame(columns).sort_values("time")


def transaction_races(folder, items, weeks):
    """The error is that of a last week, which neither side is given."""
    log = receipts(items, weeks + 1)
    is_known = log["time"] < pd.Timestamp("2024") + pd.Timedelta(weeks=weeks)
    actual, log = peers.daily(log[~is_known]).stack(), log[is_known]
    log.to_csv(folder / "receipts.csv", index=False)

    def checked(plan):
        def error():
            table = pd.DataFrame({n: plan[n].to_numpy() for n in ("time", "item", "forecast")})
            keys = [pd.to_datetime(table["time"]), table["item"]]
            errors = table.set_index(keys)["forecast"] - actual
            return f"error {np.sqrt(np.mean(errors.to_numpy() ** 2)):.3g}"

        return error

    def from_shell(run, *words):
        run(folder, *words)
        return checked(pd.read_csv(folder / "plan.csv"))

    options = {"every_step": True, "series": "item", "combine": "sum"}
    flags = "--target units --ahead 7d --every-step --series item --combine sum -o plan.csv"
    jobs = {
        "Python": (
            lambda: checked(bouton.forecast(log, "units", "7d", **options).upcoming),
            lambda: checked(peers.plan(log)),
        ),
        "command": (
            partial(from_shell, command, "forecast", "receipts.csv", *flags.split()),
            partial(from_shell, python, peers.__file__, "plan", "receipts.csv"),
        ),
    }
    for interface, (ours, theirs) in jobs.items():
        size = f"{len(log):,} sales of {items} items"
        yield Race("forecast transactions", interface, size, ours, "pandas, LightGBM", theirs)


def described(error):
    return lambda: f"error {float(error):.3g}"


def races(folder):
    def script(*words):
        return python(folder, peers.__file__, *words)

    def forecast(*words):
        return described(
            json.loads(command(folder, "forecast", *words, "--json"))["scores"]["rmse"]
        )

    yield from transaction_races(folder, 4, 26)
    yield from transaction_races(folder, 100, 52)
    monthly = sales(108)
    monthly.to_csv(folder / "sales.csv", index=False)
    yield Race(
        "forecast",
        "Python",
        "108 months",
        lambda: described(bouton.forecast(monthly, "sold", "3mo").scores["rmse"]),
        "statsmodels",
        lambda: described(peers.smooth(monthly)),
    )
    yield Race(
        "forecast",
        "command",
        "108 months",
        partial(forecast, "sales.csv", "--target", "sold", "--ahead", "3mo", "-o", "s.bouton"),
        "statsmodels",
        lambda: described(script("smooth", "sales.csv")),
    )
    for size, data in ("3,000 hours", meters(1, 3000)), ("8 × 5,000 hours", meters(8, 5000)):
        data.to_csv(folder / "log.csv", index=False)
        ours = partial(bouton.forecast, data, "load", "6h", series="meter")
        spec = "--target", "load", "--ahead", "6h", "--series", "meter", "-o", "log.bouton"
        yield Race(
            "forecast",
            "Python",
            size,
            lambda ours=ours: described(ours().scores["rmse"]),
            "pandas, CatBoost",
            lambda data=data: described(peers.boost(data)[1]),
        )
        yield Race(
            "forecast",
            "command",
            size,
            partial(forecast, "log.csv", *spec),
            "pandas, CatBoost",
            lambda: described(script("boost", "log.csv")),
        )

        # Prediction time hardly depends on the size of the training data.
        known = data.groupby("meter").head(1000)
        forecaster = bouton.forecast(known, "load", "6h", series="meter")
        model = peers.fit(*peers.training_set(known))
        forecaster.save(folder / "log.bouton")
        model.save_model(folder / "log.cbm")
        yield Race(
            "predict a series",
            "Python",
            size,
            partial(forecaster.predict, data),
            "pandas, CatBoost",
            partial(peers.upcoming, model, data),
        )
        yield Race(
            "predict a series",
            "command",
            size,
            partial(command, folder, "predict", "log.bouton", "log.csv"),
            "pandas, CatBoost",
            partial(script, "predict", "log.csv"),
        )
