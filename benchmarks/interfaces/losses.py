"""Claims and their costs, each under the loss that suits it, beside CatBoost with the same."""

from functools import partial

import catboost
import numpy as np
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

import bouton
from benchmarks.interfaces.race import Race, command, python
from benchmarks.interfaces.tables import QUIET, READ, SMALL, parted, saved

SCRIPT = f"""{READ}
model.set_params(loss_function="Poisson").fit(x, y).save_model(sys.argv[2])
"""


def policies(folder, rows, seed):
    """The inputs, the number of claims, and an amount."""
    (x, risk), rng = parted(saved(folder, "numbers", rows, seed)), np.random.default_rng(seed)
    rate = np.exp(0.4 * risk.clip(-3, 6) - 1)
    return x, rng.poisson(rate), rng.gamma(2, rate)


def sized_races(folder, rows):
    (x, claims, costs), size = policies(folder, rows, 0), f"{rows:,} rows"
    new, new_claims, new_costs = policies(folder, 20_000, 1)
    x.assign(y=claims).to_csv(folder / "claims.csv", index=False)

    def deviance(model):
        return lambda: f"deviance {mean_poisson_deviance(new_claims, model().predict(new)):.3f}"

    def in_python(train):
        model = train()
        return deviance(lambda: model)

    def our_command():
        command(folder, "train", "claims.csv", "--target=y", "--loss=poisson", "-o", "new.bouton")
        return deviance(partial(bouton.load, folder / "new.bouton"))

    def their_script():
        python(folder, "-c", SCRIPT, "claims.csv", "new.cbm")
        return deviance(partial(catboost.CatBoostRegressor().load_model, folder / "new.cbm"))

    def quantile(model):
        model.fit(x, costs)
        return lambda: f"pinball {mean_pinball_loss(new_costs, model.predict(new), alpha=0.9):.3f}"

    peer = catboost.CatBoostRegressor(loss_function="Poisson", **QUIET)
    ours = partial(in_python, partial(bouton.train, x, labels=claims, loss="poisson"))
    theirs = partial(in_python, partial(peer.fit, x, claims))
    yield Race("train, poisson", "Python", size, ours, "CatBoost", theirs)
    if rows == SMALL:
        yield Race("train, poisson", "command", size, our_command, "CatBoost", their_script)
    peer = catboost.CatBoostRegressor(loss_function="Quantile:alpha=0.9", **QUIET)
    ours = partial(quantile, bouton.Regressor(loss="quantile", quantile=0.9, random_state=0))
    yield Race("train, quantile", "estimator", size, ours, "CatBoost", partial(quantile, peer))


def races(folder):
    for rows in SMALL, 20_000:
        yield from sized_races(folder, rows)
