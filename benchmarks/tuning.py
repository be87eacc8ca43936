"""`tune` against the default model and against Optuna's TPE, in processor time on one thread.

./dev bench tuning [NAME ...] [--times 20] [--split 0] [--against tpe|none]

Without names, every table under 10,000 rows. The split and the error are those of the benchmark
`tables`. TPE gets the same search space, rows, trial function and time, starts from the default,
and uses Optuna's median pruner. Its winner is trained with more members in the same way.
"""

import argparse
import csv
import os
import warnings
from time import process_time

from benchmarks.common import SHARED, geometric_mean, print_row
from benchmarks.tables import row_errors, split

FOLDER = SHARED / "data" / "tables"


def tpe(study, rng):
    import optuna

    from bouton.ensemble.options import FOLDS
    from bouton.tuning.hyperparameters.space import DEFAULT, HYPERPARAMETERS
    from bouton.tuning.hyperparameters.surrogate import log_ratio

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    bounds = dict(zip(HYPERPARAMETERS, study.space.bounds, strict=True))
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)))
    peer = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(1))
    peer.enqueue_trial(dict(zip(bounds, DEFAULT, strict=True)))

    def ratio(config, folds=FOLDS):
        errors = dict(list(study.errors[config].items())[:folds])
        return log_ratio(errors, study.errors[DEFAULT])

    def run(trial, config):
        for fold in range(FOLDS):
            if len(study.errors.get(config, ())) <= fold:
                study.advance([config])
            trial.report(ratio(config, fold + 1), fold)
            if not study.has_succeeded(config) or (fold < FOLDS - 1 and trial.should_prune()):
                return peer.tell(trial, state=optuna.trial.TrialState.PRUNED)
        study.incumbent = min(study.incumbent, config, key=ratio)
        return peer.tell(trial, ratio(config))

    # Configurations that are too slow for the time left cost TPE nothing but the suggestion.
    idle = 0
    while idle < 100:
        trial = peer.ask()
        config = tuple(trial.suggest_int(name, *bounds[name]) for name in bounds)
        before = sum(map(len, study.errors.values()))
        if config == DEFAULT or study.can_finish(config):
            run(trial, config)
        else:
            peer.tell(trial, state=optuna.trial.TrialState.PRUNED)
        idle = 0 if sum(map(len, study.errors.values())) > before else idle + 1


def tune(train, target, task, seconds, search):
    from bouton.ensemble.options import NetworkOptions
    from bouton.files.options import ReadOptions
    from bouton.preprocessing.labelled_table import read_labelled_table
    from bouton.preprocessing.options import DataOptions
    from bouton.tuning.hyperparameters.tune import Tuner

    parts = DataOptions(task=task)
    examples = read_labelled_table(train, target, None, parts, ReadOptions())
    networks = NetworkOptions(seconds=seconds)
    return Tuner(examples, parts, networks, 0, 1, clock=process_time, search=search).run()


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--times", type=float, default=20, help="the budget, in default fits")
    parser.add_argument("--split", type=int, default=0)
    parser.add_argument("--against", choices=("tpe", "none"), default="tpe")
    asked = parser.parse_args(arguments)
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    warnings.simplefilter("ignore")

    import bouton
    from bouton.tuning.hyperparameters.racing import race

    searches = {"tune": race} | ({"TPE": tpe} if asked.against == "tpe" else {})
    with (FOLDER / "index.csv").open() as index:
        tables = sorted(csv.DictReader(index), key=lambda table: int(table["rows"]))
    names = asked.names or [table["name"] for table in tables if int(table["rows"]) < 10_000]
    ratios = {name: [] for name in searches}
    titles = (
        f"{name}{part}" for name in searches for part in ("", ": time", ": trials", ": choice")
    )
    print_row("Table", "Default's seconds", *titles, header=True)
    for table in (table for table in tables if table["name"] in names):
        train, test = split(FOLDER / f"{table['name']}.csv.gz", asked.split)
        target, task = table["target"], table["task"]

        def error(model, test=test, target=target):
            estimates = (model.predict_proba if model.classes else model.predict)(test)
            return row_errors(estimates, model.classes, test[target]).mean() ** 0.5

        bouton.train(train, target, task=task, epochs=1, threads=1)  # Loads the kernels.
        started = process_time()
        default = bouton.train(train, target, task=task, threads=1)
        seconds, cells = process_time() - started, []
        for name, search in searches.items():
            tuned = tune(train, target, task, asked.times * seconds, search)
            ratios[name].append(error(tuned.model) / error(default))
            choice = ", ".join(f"{option} {value}" for option, value in tuned.options.items())
            times = f"{tuned.seconds / seconds:.1f}×"
            cells += f"{ratios[name][-1]:.3f}", times, len(tuned.trials), choice or "the default"
        print_row(table["name"], f"{seconds:.1f}", *cells)
    means = ((f"{geometric_mean(own):.3f}", "", "", "") for own in ratios.values())
    print_row("Geometric mean", "", *(cell for cells in means for cell in cells))
