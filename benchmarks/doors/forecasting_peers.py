"""How a forecast is made without bouton. As a script: `smooth|boost|predict LOG`."""

import sys

import numpy as np
import pandas as pd

MONTHS_AHEAD, HOURS_AHEAD = 3, 6


def smooth(log):
    """Damped Holt-Winters, with a range for what comes. Gives the error in the last fifth."""
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    def model(values):
        return ETSModel(values, "mul", "add", True, "mul", 12)

    sold = log.set_index("time")["sold"].asfreq("MS")
    cut = len(sold) * 4 // 5
    learned = model(sold[: cut - MONTHS_AHEAD + 1]).fit(disp=False).params
    said = [
        model(sold[: place - MONTHS_AHEAD + 1]).smooth(learned).forecast(MONTHS_AHEAD).iloc[-1]
        for place in range(cut, len(sold))
    ]
    model(sold).fit(disp=False).get_prediction(len(sold), len(sold) + MONTHS_AHEAD - 1).pred_int()
    return np.sqrt(np.mean((said - sold[cut:]) ** 2))


def features(log):
    load, then = log.groupby("meter")["load"], log["time"] + pd.Timedelta(hours=HOURS_AHEAD)
    lags = (*range(6), 24 - HOURS_AHEAD, 24, 168 - HOURS_AHEAD, 168)
    made = {f"lag {lag}": load.shift(lag) for lag in lags}
    for window in 6, 24, 168:
        made[f"mean {window}"] = load.rolling(window).mean().droplevel(0)
    made |= {"hour": then.dt.hour, "weekday": then.dt.day_of_week}
    return log[["meter", "cold", "wind"]].assign(**made)


def examples(log):
    answers = log.groupby("meter")["load"].shift(-HOURS_AHEAD).dropna()
    return features(log).loc[answers.index], answers


def fit(inputs, answers):
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(cat_features=["meter"], verbose=False, allow_writing_files=False)
    return model.fit(inputs, answers)


def coming(model, log):
    recent = log.groupby("meter").tail(169)
    return model.predict(features(recent).groupby("meter").tail(1))


def boost(log):
    """The model of the whole log, and the error in its last fifth."""
    inputs, answers = examples(log)
    times, cut = log["time"][answers.index], log["time"].quantile(0.8)
    past = times <= cut - pd.Timedelta(hours=2 * HOURS_AHEAD)
    later = times > cut - pd.Timedelta(hours=HOURS_AHEAD)
    errors = fit(inputs[past], answers[past]).predict(inputs[later]) - answers[later]
    coming(model := fit(inputs, answers), log)
    return model, np.sqrt(np.mean(errors**2))


if __name__ == "__main__":
    job, log = sys.argv[1], pd.read_csv(sys.argv[2], parse_dates=["time"])
    if job == "smooth":
        print(smooth(log))
    elif job == "boost":
        model, error = boost(log)
        model.save_model("log.cbm")
        print(error)
    else:
        from catboost import CatBoostRegressor

        print(coming(CatBoostRegressor().load_model("log.cbm"), log))
