"""Self-organising maps against MiniSom, and Hopfield's memory against a plain one in NumPy.

Both maps get the same hexagons. MiniSom starts on the principal components and makes two passes,
or 10,000 steps if that is more. Its script also clusters the units, and draws what bouton draws.
The errors are of quantisation, then topographic.
"""

from functools import partial

import numpy as np
import polars as pl
from minisom import MiniSom

import bouton
from benchmarks.interfaces.race import Race, command, python

SCRIPT = """
import pickle, sys
import numpy as np, pandas as pd
from minisom import MiniSom
from scipy.cluster.hierarchy import fcluster, linkage

side, table = int(sys.argv[1]), pd.read_csv("rows.csv")
x = ((table - table.mean()) / table.std()).to_numpy()
som = MiniSom(side, side, x.shape[1], sigma=side / 4, topology="hexagonal", random_seed=0)
som.pca_weights_init(x)
som.train(x, max(2 * len(x), 10_000), random_order=True)
weights = som.get_weights()
clusters = fcluster(linkage(weights.reshape(side * side, -1), "ward"), 6, "maxclust")
with open("som.pickle", "wb") as file:
    pickle.dump(weights, file)
print(som.quantization_error(x))
if sys.argv[2:]:
    import matplotlib.pyplot as plt

    planes = {"U-matrix": som.distance_map(), "Hits": som.activation_response(x)}
    planes |= dict(zip(table.columns, np.moveaxis(weights, 2, 0)))
    rows = -(-len(planes) // 2)
    figure = plt.figure(figsize=(9.4, 3.9 * rows), layout="constrained")
    for number, (name, values) in enumerate(planes.items(), 1):
        ax = figure.add_subplot(rows, 2, number, title=name)
        figure.colorbar(ax.pcolormesh(values))
    figure.savefig("map.png")
"""


def blobs(rows, columns):
    """Six stretched clouds, standardised."""
    generator = np.random.default_rng(rows)
    centres, stretches = generator.normal(size=(2, 6, columns))
    cloud = generator.integers(6, size=rows)
    x = 2 * centres[cloud] + stretches[cloud] * generator.normal(size=(rows, 1))
    x += 0.4 * generator.normal(size=x.shape)
    return (x - x.mean(axis=0)) / x.std(axis=0)


def map_races(folder, rows, columns, side):
    x, size = blobs(rows, columns), f"{rows:,} × {columns}, {side**2} units"
    pl.DataFrame(x, orient="row").write_csv(folder / "rows.csv", float_precision=4)

    def error(som):
        measures = som.quantization_error, som.topographic_error
        return lambda: ", ".join(f"{measure(x[:2000]):.2f}" for measure in measures)

    def ours():
        return error(bouton.SelfOrganizingMap((side, side)).fit(x))

    def theirs():
        som = MiniSom(side, side, columns, sigma=side / 4, topology="hexagonal", random_seed=0)
        som.pca_weights_init(x)
        som.train(x, max(2 * rows, 10_000), random_order=True)
        return error(som)

    yield Race("map", "estimator", size, ours, "MiniSom", theirs)
    # bouton scales a file's columns in its own way, so these errors would not compare.
    words = "map", "rows.csv", "--shape", f"{side}x{side}", "-o", "map.bouton"
    for feature, more in ("map", ()), ("map --report", ("--report", "map.html")):
        own = partial(command, folder, *words, *more)
        peer = partial(python, folder, "-c", SCRIPT, side, *more)
        yield Race(feature, "command", size, own, "MiniSom script", peer)


def plain_hopfield(patterns, cues, in_turn):
    """The projection rule, with one neuron after another, or all neurons of all cues at once."""
    weights = np.linalg.pinv(patterns) @ patterns
    np.fill_diagonal(weights, 0)
    states, generator = cues.copy(), np.random.default_rng(0)
    for _ in range(100):
        before = states.copy()
        if in_turn:
            for neuron in generator.permutation(len(weights)):
                states[:, neuron] = np.where(states @ weights[neuron] < 0, -1, 1)
        else:
            states = np.where(states @ weights < 0, -1.0, 1.0)
        if np.array_equal(states, before):
            break
    return states


def memory_races(count, neurons):
    generator = np.random.default_rng(neurons)
    patterns = generator.choice([-1.0, 1.0], (count, neurons))
    cues = np.where(generator.random(patterns.shape) < 0.15, -patterns, patterns)

    def restored(found):
        return lambda: f"{(found == patterns).all(axis=1).sum()} restored"

    def ours(update):
        return restored(bouton.Hopfield(update=update).fit(patterns).recall(cues))

    def theirs(update):
        return restored(plain_hopfield(patterns, cues, update == "one"))

    for update in "one", "all":
        feature, size = f'Hopfield, update="{update}"', f"{count} patterns of {neurons:,}"
        yield Race(feature, "Python", size, partial(ours, update), "NumPy", partial(theirs, update))


def races(folder):
    yield from map_races(folder, 500, 6, 10)
    yield from map_races(folder, 40_000, 24, 24)
    yield from memory_races(15, 144)
    yield from memory_races(300, 2_500)
