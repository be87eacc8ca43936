"""`bouton.minimize`: validate the request, run a method, and return the result."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from inspect import signature
from typing import Any

from bouton.core.checks import one_of, require_memory, seeded, whole
from bouton.core.errors import InputError, Interrupted
from bouton.core.notices import warn
from bouton.core.options import check_options
from bouton.core.progress import Progress
from bouton.core.recording import Callback, checked_callback, recorder_for
from bouton.core.stopping import Stopped, StopRules
from bouton.search.evaluation import CostFunction, Function, checked_constraints
from bouton.search.methods.anneal import anneal
from bouton.search.methods.auto import auto
from bouton.search.methods.bayesian import bayesian
from bouton.search.methods.climb import climb
from bouton.search.methods.cma import cma
from bouton.search.methods.genetic import genetic
from bouton.search.methods.random_search import random_search
from bouton.search.methods.swarm import swarm
from bouton.search.options import RULES, SearchOptions, options_for
from bouton.search.result import EvaluatedBatch, Found
from bouton.search.run import SearchRun
from bouton.search.spaces import GeneSpace, StateSpace
from bouton.search.variables import State

# A method runs until `Stopped` is raised in it, or returns a reason of its own.
METHODS: dict[str, Callable[[SearchRun, SearchOptions], str]] = {
    "auto": auto,
    "random": random_search,
    "climb": climb,
    "anneal": anneal,
    "genetic": genetic,
    "swarm": swarm,
    "cma": cma,
    "bayesian": bayesian,
}


def minimize(
    function: Function,
    space: Any,
    method: str = "auto",
    *,
    start: Any = None,
    constraints: Function | Iterable[Function] = (),
    evaluations: int | None = None,
    seconds: float | None = None,
    stop_cost: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    vectorized: bool = False,
    workers: int = 1,
    noisy: bool = False,
    callback: Callback[EvaluatedBatch] | None = None,
    record: bool | int = False,
    progress: Progress | None = None,
    **method_options: Any,
) -> Found:
    """Find the point of `space` where `function` is lowest. docs/search.md has every option.

    `space` is a list of (low, high) pairs, a dict or list of variables from `bouton.search`, one
    such variable, or a `State`. A constraint holds where it returns True, or at most 0.
    Ctrl-C and errors in the function are raised, with the best so far as their `result`.
    """
    if method_options:
        check_options(method_options, [*RULES, *list(signature(minimize).parameters)[:-1]])
    options = options_for(one_of("method", method, METHODS), method_options)
    if not callable(function):
        raise InputError(f"minimize takes the cost function first, not {function!r}.")
    cost = CostFunction(function, checked_constraints(constraints))
    if whole("workers", workers) > 1 and vectorized:
        raise InputError("A vectorized function gets all points in one call. Leave workers out.")
    is_state = isinstance(space, State)
    searched = _state_space(space, start, method) if is_state else GeneSpace(space, start)
    population = options.population or 100
    size = 64 * population * searched.width  # Some eight arrays of the population's size.
    require_memory(size, f"A population of {population:,}", "Choose a smaller population.")
    if evaluations is None and seconds is None and options.generations is None:
        evaluations = _default_budget(method, searched.width)
    watchers = checked_callback(callback), progress, recorder_for(record)
    rules = StopRules(evaluations, seconds, stop_cost, patience, unit="evaluations")
    rng = seeded(seed)
    if seconds is not None:
        _warm_up(method)
    run = SearchRun(cost, searched, rules, rng, vectorized, workers, noisy, *watchers)
    found = _run_method(run, method, options)
    if progress:
        progress(1.0)
    if math.isnan(found.cost):
        warn("The function returned NaN in all {count:#evaluation}.", count=found.evaluations)
    elif not found.feasible:
        by = found.violation
        warn("No point met the constraints. The nearest misses them by {by:.3g}.", by=by)
    return found


def _run_method(run: SearchRun, method: str, options: SearchOptions) -> Found:
    def found(reason: str) -> Found:
        point, cost, violation = run.tracker.best
        best = None if point is None else run.space.arguments(point)[0]
        count, history = run.tracker.evaluations, run.tracker.history()
        recording = run.watcher.recording(history, method, run.vectorized) if run.watcher else None
        return Found(best, cost, violation, count, reason, method, run.seconds, history, recording)

    try:
        return found(METHODS[method](run, options))
    except Stopped as stop:
        return found(stop.reason)
    except KeyboardInterrupt:
        raise Interrupted(found("interrupted")) from None
    except Exception as error:
        if run.tracker.evaluations:
            error.add_note("The search's best result so far is this exception's `result`.")
        vars(error)["result"] = found("error")
        raise


def _state_space(state: State, start: Any, method: str) -> StateSpace:
    if method in ("swarm", "cma", "bayesian"):
        raise InputError(
            f"The method {method!r} needs variables, and a State has only neighbours. "
            "Use 'anneal', 'climb' or 'genetic'."
        )
    if method == "genetic" and state.crossover is None:
        raise InputError("The method 'genetic' needs a crossover. Give the State one.")
    if start is not None:
        raise InputError("A State carries its own start. Leave start out.")
    return StateSpace(state)


def _default_budget(method: str, width: int) -> int:
    return 100 if method == "bayesian" else min(max(2_000 * width, 10_000), 200_000)


@cache
def _warm_up(method: str) -> None:
    """Run a toy problem, so that compiling takes nothing from the user's seconds."""
    for part in ("anneal", "cma") if method == "auto" else (method,):
        minimize(sum, [(0, 1)], part, evaluations=12 if part == "bayesian" else 200, seed=0)
