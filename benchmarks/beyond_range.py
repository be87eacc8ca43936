"""Errors and ranges beyond the training range, with trends and with flat, clipped predictions.

Each table of numbers loses the top, or the bottom, quarter of one of the two columns that
correlate most with its target. That quarter is the test.
"""

import logging
import warnings
from dataclasses import replace

import numpy as np

from benchmarks.common import SHARED, geometric_mean, print_row

ROWS = 3000


def cases():
    import polars as pl
    import polars.selectors as cs

    folder = SHARED / "data" / "tables"
    index = pl.read_csv(folder / "index.csv").filter(task="regression")
    for name, target in index["name", "target"].rows():
        table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None)
        table = table.sample(min(ROWS, table.height), seed=0)
        numbers = [c for c in table.drop(target).select(cs.numeric()) if c.n_unique() > 10]
        numbers.sort(key=lambda column: -abs(table.select(pl.corr(column.name, target)).item()))
        for column in numbers[:2]:
            ends = {"top": column > column.quantile(0.75), "bottom": column < column.quantile(0.25)}
            for end, is_test in ends.items():
                if is_test.any():
                    label = f"{name}, {end} of {column.name}"
                    yield label, table.filter(~is_test), table.filter(is_test), target


def measure(model, test, target):
    y, (low, high) = test[target].to_numpy(), model.predict_range(test)
    return np.mean((model.predict(test) - y) ** 2) ** 0.5, np.mean((low <= y) & (y <= high))


def main(arguments):
    warnings.simplefilter("ignore")
    logging.disable()
    import bouton

    results = []
    print_row("Case", "RMSE over flat", "Held, flat", "Held", header=True)
    for label, train, test, target in cases():
        model = bouton.train(train, target, task="regression", effort="low", threads=1)
        low, high = np.array(model.trends.seen)
        head = replace(model.ensemble.head, low=low, high=high)
        flat = replace(model, trends=None, ensemble=replace(model.ensemble, head=head))
        (before, held_before), (after, held) = (measure(m, test, target) for m in (flat, model))
        results.append((after / before, held_before, held))
        print_row(label, f"{after / before:.2f}", f"{held_before:.0%}", f"{held:.0%}")
    ratios, *shares = np.transpose(results)
    print_row("All", f"{geometric_mean(ratios):.2f}", *(f"{own.mean():.0%}" for own in shares))
