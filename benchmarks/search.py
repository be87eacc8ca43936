"""`bouton.minimize` against its peers.

./dev bench search [bbob [DIMENSIONS [INSTANCES]]]   the share of BBOB's targets that each reaches
./dev bench search overhead                          the search's own time for an evaluation
./dev bench search costly                            20 to 100 evaluations, against Optuna's TPE
"""

import contextlib
import sys
from functools import partial
from time import perf_counter

import numpy as np

import bouton
from benchmarks import search_costly, search_peers
from benchmarks.common import print_row
from benchmarks.search_peers import BudgetSpent, CountedFunction

EVALUATIONS = 20_000
TARGETS = np.logspace(2, -8, 51)
PEERS = {
    "auto": search_peers.pycma,
    "genetic": search_peers.differential_evolution,
    "anneal": search_peers.dual_annealing,
    "swarm": search_peers.pyswarms,
}


def ours(method, function, dimensions, evaluations, seed, **options):
    bounds = [(-5, 5)] * dimensions
    bouton.minimize(function, bounds, method, evaluations=evaluations, seed=seed, **options)


def targets_reached(search, number, dimensions, instance):
    import cocoex

    problem = cocoex.BareProblem("bbob", number, dimensions, instance)

    def cost(x):
        return np.atleast_1d(problem(x)) if x.ndim == 2 else problem(x)

    counted = CountedFunction(cost, EVALUATIONS, problem.best_value() + TARGETS[-1])
    counted.run(search, dimensions, seed=100 * instance + number)
    return np.mean(counted.lowest <= problem.best_value() + TARGETS)


def bbob(dimensions=10, instances=3):
    def share(search):
        cases = [(f, dimensions, i) for f in range(1, 25) for i in range(1, instances + 1)]
        return f"{np.mean([targets_reached(search, *case) for case in cases]):.3f}"

    print_row("Method", "Targets reached", "Peer", "Targets reached", header=True)
    for method, peer in PEERS.items():
        print_row(method, share(partial(ours, method)), peer.__name__, share(peer))
    for method in "cma", "random":
        print_row(method, share(partial(ours, method)), "", "")


def own_microseconds(search, evaluations=10_000):
    """The time that is spent outside the function and its counter, on a rugged cost."""

    def rastrigin(x):
        return (x * x - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)

    counted, inside = CountedFunction(rastrigin, evaluations), 0.0

    def timed(x):
        nonlocal inside
        entered = perf_counter()
        cost = counted(x)
        inside += perf_counter() - entered
        return cost

    began = perf_counter()
    with contextlib.suppress(BudgetSpent):
        search(timed, 10, evaluations, 0)
    return (perf_counter() - began - inside) / evaluations * 1e6


def overhead():
    print_row("Method", "µs", "Peer", "µs", "Ratio", header=True)
    for method, peer in PEERS.items():
        pair = partial(ours, method, vectorized=peer is search_peers.pyswarms), peer
        # The least of several runs leaves out imports, compiling and the machine's other work.
        own, theirs = np.min([[own_microseconds(each) for each in pair] for _ in range(4)], axis=0)
        print_row(method, f"{own:.2f}", peer.__name__, f"{theirs:.2f}", f"{theirs / own:.1f}")


def main(arguments):
    name, *numbers = arguments or ["bbob"]
    parts = {"bbob": bbob, "overhead": overhead, "costly": search_costly.compare}
    if name not in parts:
        sys.exit(__doc__)
    parts[name](*map(int, numbers))
