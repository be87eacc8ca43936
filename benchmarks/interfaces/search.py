"""`minimize` on a cheap function, against the peers of `benchmarks.search_peers`.

Both sides get the same number of evaluations, and the check is the lowest cost, whose floor is 0.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import search_peers
from benchmarks.interfaces.race import Race, python

PEERS = {
    "auto": "pycma",
    "cma": "pycma",
    "genetic": "differential_evolution",
    "anneal": "dual_annealing",
    "swarm": "pyswarms",
    "climb": "powell",
    "random": "random_samples",
    "bayesian": "optuna",
}
# Dimensions and evaluations.
SIZES, COSTLY_SIZES = [(4, 3_000), (150, 20_000)], [(4, 60), (25, 150)]


def ours(method, function, dimensions, evaluations, seed):
    import bouton

    # pyswarms takes only a vectorised function, so both swarms get one.
    options = {"evaluations": evaluations, "seed": seed, "vectorized": method == "swarm"}
    # A climb would end at its first local optimum, where its peer starts again.
    options |= {"restarts": evaluations} if method == "climb" else {}
    bouton.minimize(function, [(-5, 5)] * dimensions, method, **options)


def lowest_cost(searcher, dimensions, evaluations):
    """On a rippled bowl whose variables are coupled, and whose bottom is off centre."""
    bottom = 3 * np.sin(np.arange(1, dimensions + 1))

    def cost(x):
        gaps = x - bottom
        gaps = gaps + 0.5 * gaps[..., ::-1]
        return (gaps * gaps + 1 - np.cos(4 * gaps)).sum(axis=-1)

    search = partial(ours, searcher) if searcher in PEERS else getattr(search_peers, searcher)
    counted = search_peers.CountedFunction(cost, evaluations)
    counted.run(search, dimensions, seed=1)
    return f"{counted.lowest:.2g}"


def races(_folder):
    def in_process(*job):
        lowest = lowest_cost(*job)
        return lambda: lowest

    def fresh(*job):
        lowest = python(Path(__file__).parents[2], "-m", __name__, *job).strip()
        return lambda: lowest

    for method, peer in PEERS.items():
        small, large = COSTLY_SIZES if method == "bayesian" else SIZES
        for interface, run, size in (
            ("Python", in_process, small),
            ("Python", in_process, large),
            ("new process", fresh, small),
        ):
            own, theirs = partial(run, method, *size), partial(run, peer, *size)
            described = "{} variables, {:,} calls".format(*size)
            yield Race(f"minimize, {method}", interface, described, own, peer, theirs)


if __name__ == "__main__":
    print(lowest_cost(sys.argv[1], *map(int, sys.argv[2:])))
