"""What each part of the default recipe is worth: the error without it, over the error with it.

It uses another split than `tables` does, and at most 2,000 training rows; the rest are the test.
"""

import logging
import os
import warnings
from contextlib import nullcontext
from dataclasses import replace
from time import process_time
from unittest.mock import patch

import numpy as np

from benchmarks.common import SHARED, geometric_mean, print_row
from benchmarks.tables import row_errors, split

ROWS = 2000


def variants():
    from bouton.ensemble import cross_validation
    from bouton.ensemble.members import network_defaults as defaults
    from bouton.ensemble.members.network import NetworkMember
    from bouton.ensemble.recipes import table as recipe
    from bouton.model import table_plan as tables
    from bouton.preprocessing.encoders.base import EncodingOptions

    def settings(**changes):
        usual = defaults.default_settings
        return patch.object(
            defaults, "default_settings", lambda *given: replace(usual(*given), **changes)
        )

    alike = [(defaults._SMOOTH, times) for _, times in defaults._PORTFOLIO]
    return {
        "The whole recipe": nullcontext(),
        "Embeddings": patch.object(
            tables, "encoding_options", lambda _: EncodingOptions(bins=0, embeddings_per_category=0)
        ),
        "Later rounds": patch.object(NetworkMember, "propose", lambda *_: []),
        "Configurations that differ": patch.object(defaults, "_PORTFOLIO", alike),
        "Early stopping by Brier score, not log loss": settings(best_by="loss"),
        "Dropout and weight decay": settings(dropout=0, input_dropout=0, weight_decay=0),
        "Temperature scaling": patch.object(cross_validation, "calibrate", lambda head, *_: head),
        "Feature selection": patch.object(recipe, "select_features", lambda *_: []),
        "bfloat16": nullcontext(),
    }


def main(arguments):
    os.environ["POLARS_MAX_THREADS"] = "1"
    warnings.simplefilter("ignore")
    logging.disable()
    import polars as pl

    import bouton

    folder, whole = SHARED / "data" / "tables", None
    index = pl.read_csv(folder / "index.csv")["name", "task", "target"].rows()
    print_row("Without", "Error", "Tables worse, of 19", "Seconds", header=True)
    for part, removed in variants().items():
        errors, started = [], process_time()
        for name, task, target in index:
            train, test = split(folder / f"{name}.csv.gz", seed=7)
            train, test = train[:ROWS], pl.concat([test, train[ROWS:]])[:10_000]
            precision = "float32" if part == "bfloat16" else "auto"
            with removed:
                model = bouton.train(train, target, task=task, threads=1, precision=precision)
            estimates = (model.predict if task == "regression" else model.predict_proba)(test)
            errors.append(row_errors(estimates, model.classes, test[target]).mean() ** 0.5)
        whole = np.array(errors) if whole is None else whole
        ratios, seconds = errors / whole, process_time() - started
        print_row(part, f"{geometric_mean(ratios):.3f}", np.sum(ratios > 1), f"{seconds:.0f}")
