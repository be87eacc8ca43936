"""`tables` on real tables made awkward: useless columns, a skew, a rare class, 30 rows."""

import os

from benchmarks.common import SHARED
from benchmarks.fresh_tables import race_on


def awkward_tables():
    import numpy as np
    import polars as pl

    def real(name, rows):
        table = pl.read_csv(SHARED / "data" / "tables" / f"{name}.csv.gz", infer_schema_length=None)
        return table.sample(rows, shuffle=True, seed=0)

    def with_noise(table):
        noise = np.random.default_rng(0).normal(size=(table.height, 50))
        return pl.DataFrame(noise).hstack(table)

    def with_labels(table):
        labels = np.random.default_rng(0).integers(500, size=table.height)
        return pl.DataFrame({"labels": [f"L{label}" for label in labels]}).hstack(table)

    def skewed(table):
        y = table[:, -1]
        return table.with_columns((1.2 * (y - y.mean()) / y.std()).exp())

    def rare(table, label):
        is_rare = table[:, -1] == label
        few = table.filter(is_rare).head(int(0.02 * (~is_rare).sum()))
        return pl.concat([table.filter(~is_rare), few])

    yield "noise_housing", "regression", with_noise(real("california_housing", 4000))
    yield "noise_magic", "classification", with_noise(real("magic", 4000))
    yield "labels_housing", "regression", with_labels(real("california_housing", 4000))
    yield "labels_magic", "classification", with_labels(real("magic", 4000))
    yield "skewed_housing", "regression", skewed(real("california_housing", 4000))
    yield "skewed_bikes", "regression", skewed(real("bike_sharing", 4000))
    magic, phoneme = real("magic", 12_000), real("phoneme", 5000)
    yield "rare_magic", "classification", rare(magic, magic[:, -1].max())
    yield "rare_phoneme", "classification", rare(phoneme, phoneme[:, -1].max())
    yield "few_abalone", "regression", real("abalone", 38)
    yield "few_vehicle", "classification", real("vehicle", 38)


def main(arguments):
    os.environ["POLARS_MAX_THREADS"] = "1"
    race_on(awkward_tables(), arguments)
