"""`optimize`, `tune` and `Network.search`, on made-up tables."""

import json
from functools import partial

import numpy as np
import pandas as pd

import bouton
from benchmarks.interfaces import tuning_peers as peers
from benchmarks.interfaces.race import Race, command, python

SECONDS = 8


def process(rows, columns, seed=0):
    """Each setting has a best value, which its neighbour shifts."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    y = np.sin(5 * x + 2 * np.roll(x, 1, axis=1)) @ np.linspace(1, 0.2, columns)
    return pd.DataFrame(x).add_prefix("x").assign(y=y + rng.normal(0, 0.1, rows))


def told(words, number):
    return lambda: f"{words} {float(number):.4g}"


def optimize_races(folder, columns):
    table = process(2000, columns)
    # No answer is held to the highest target then, which would give any search a plateau to hit.
    table.loc[0, "y"] = 2 * table["y"].max()
    model = bouton.train(table, "y", epochs=10)
    model.save(folder / "m.bouton")
    size, peer, reached = f"{columns} columns", "SciPy's evolution", partial(told, "reached")
    words = "optimize", "m.bouton", "--maximize", "--json"
    yield Race(
        "optimize",
        "Python",
        size,
        lambda: reached(bouton.optimize(model, maximize=True).prediction),
        peer,
        lambda: reached(peers.evolve(model)),
    )
    yield Race(
        "optimize",
        "command",
        size,
        lambda: reached(json.loads(command(folder, *words))["prediction"]),
        peer,
        lambda: reached(python(folder, peers.__file__, "evolve", "m.bouton")),
    )


def tune_races(folder):
    """Both are told to take the same time, so the errors are what differs."""
    from catboost import CatBoostRegressor

    small, large, test = process(600, 6), process(4000, 6), process(5000, 6, seed=1)
    large.to_csv(folder / "t.csv", index=False)
    feature, peer = f"tune for {SECONDS} s", "Optuna, CatBoost"

    def checked(model):
        return lambda: told("error", np.mean((model().predict(test) - test["y"]) ** 2) ** 0.5)()

    def in_python(tune):
        model = tune()
        return checked(lambda: model)

    def ours():
        command(folder, "tune", "t.csv", "--target", "y", "--seconds", SECONDS, "-o", "t.bouton")
        return checked(partial(bouton.load, folder / "t.bouton"))

    def theirs():
        python(folder, peers.__file__, "tune", "t.csv", SECONDS)
        return checked(partial(CatBoostRegressor().load_model, folder / "t.cbm"))

    yield Race(
        feature,
        "Python",
        "600 rows",
        partial(in_python, lambda: bouton.tune(small, "y", seconds=SECONDS).model),
        peer,
        partial(in_python, partial(peers.tune, small, SECONDS)),
    )
    yield Race(feature, "command", "4,000 rows", ours, peer, theirs)


def search_race(rows, inputs, hidden, evaluations=20_000):
    table = process(rows, inputs).to_numpy()
    x, y = 2 * table[:, :-1] - 1, table[:, -1]

    def ours():
        network = bouton.Network([inputs, hidden, 1], "tanh", "linear", seed=0)
        return told("error", network.search(x, y, evaluations=evaluations).cost)

    return Race(
        "Network.search",
        "Python",
        f"{inputs}-{hidden}-1 on {rows:,} rows",
        ours,
        "pycma, NumPy",
        lambda: told("error", peers.search(x, y, hidden, evaluations)),
    )


def races(folder):
    for columns in 4, 16:
        yield from optimize_races(folder, columns)
    yield from tune_races(folder)
    yield search_race(100, 2, 4)
    yield search_race(2000, 6, 16)
