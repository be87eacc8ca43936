"""How a forecast is made without bouton. As a script: `smooth|boost|predict|plan FILE`."""

import sys

import numpy as np
import pandas as pd

MONTHS_AHEAD, HOURS_AHEAD, DAYS_AHEAD = 3, 6, 7


def smooth(data):
    """Damped Holt-Winters, with a prediction interval. Gives the error in the last fifth."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    def model(values):
        return ETSModel(values, "mul", "add", True, "mul", 12)

    sold = data.set_index("time")["sold"].asfreq("MS")
    cut = len(sold) * 4 // 5
    parameters = model(sold[: cut - MONTHS_AHEAD + 1]).fit(disp=False).params
    forecasts = [
        model(sold[: place - MONTHS_AHEAD + 1]).smooth(parameters).forecast(MONTHS_AHEAD).iloc[-1]
        for place in range(cut, len(sold))
    ]
    model(sold).fit(disp=False).get_prediction(len(sold), len(sold) + MONTHS_AHEAD - 1).pred_int()
    return np.sqrt(np.mean((forecasts - sold[cut:]) ** 2))


def features(data):
    load, then = data.groupby("meter")["load"], data["time"] + pd.Timedelta(hours=HOURS_AHEAD)
    lags = (*range(6), 24 - HOURS_AHEAD, 24, 168 - HOURS_AHEAD, 168)
    columns = {f"lag {lag}": load.shift(lag) for lag in lags}
    for window in 6, 24, 168:
        columns[f"mean {window}"] = load.rolling(window).mean().droplevel(0)
    columns |= {"hour": then.dt.hour, "weekday": then.dt.day_of_week}
    return data[["meter", "cold", "wind"]].assign(**columns)


def training_set(data):
    y = data.groupby("meter")["load"].shift(-HOURS_AHEAD).dropna()
    return features(data).loc[y.index], y


def fit(x, y):
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(cat_features=["meter"], verbose=False, allow_writing_files=False)
    return model.fit(x, y)


def upcoming(model, data):
    recent = data.groupby("meter").tail(169)
    return model.predict(features(recent).groupby("meter").tail(1))


def boost(data):
    """The model of all the data, and the error in its last fifth."""
    x, y = training_set(data)
    times, cut = data["time"][y.index], data["time"].quantile(0.8)
    past = times <= cut - pd.Timedelta(hours=2 * HOURS_AHEAD)
    later = times > cut - pd.Timedelta(hours=HOURS_AHEAD)
    errors = fit(x[past], y[past]).predict(x[later]) - y[later]
    upcoming(model := fit(x, y), data)
    return model, np.sqrt(np.mean(errors**2))


def daily(receipts):
    """units[day, item]."""
    days = receipts["time"].dt.floor("D")
    return receipts.pivot_table("units", days, "item", "sum").asfreq("D").fillna(0)


def plan(receipts):
    """Each item's next week by one model, from lags of a week or more. It is backtested first."""
    from lightgbm import LGBMRegressor

    units = daily(receipts)
    days = pd.date_range(units.index[0], periods=len(units) + DAYS_AHEAD, name="time")
    units = units.reindex(days)
    past = units.shift(DAYS_AHEAD)
    columns = {f"lag{lag}": past.shift(lag) for lag in (0, 7, 14)}
    columns |= {f"mean{days}": past.rolling(days, 1).mean() for days in (7, 28, 91)}
    x, y = pd.DataFrame({name: own.stack() for name, own in columns.items()}), units.stack()
    x["weekday"] = x.index.get_level_values("time").day_of_week
    model, known = LGBMRegressor(objective="poisson", verbose=-1), y.count()
    cut = known * 4 // 5
    model.fit(x[:cut], y[:cut]).score(x[cut:known], y[cut:known])
    forecast = model.fit(x[:known], y[:known]).predict(x[known:])
    return x[known:].assign(forecast=forecast)["forecast"].reset_index()


if __name__ == "__main__":
    job, data = sys.argv[1], pd.read_csv(sys.argv[2], parse_dates=["time"])
    if job == "smooth":
        print(smooth(data))
    elif job == "plan":
        plan(data).to_csv("plan.csv")
    elif job == "boost":
        model, error = boost(data)
        model.save_model("log.cbm")
        print(error)
    else:
        from catboost import CatBoostRegressor

        print(upcoming(CatBoostRegressor().load_model("log.cbm"), data))
