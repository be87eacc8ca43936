"""`bouton.minimize`: check the request, run a method under the contract, and report."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from bouton.core.checks import one_of, require_memory, seeded, whole
from bouton.core.errors import InputError, Interrupted, counted
from bouton.core.notices import warn
from bouton.core.progress import Progress
from bouton.core.stopping import StopRules
from bouton.search.calls import Problem
from bouton.search.methods.anneal import anneal
from bouton.search.methods.auto import auto
from bouton.search.methods.bayesian import bayesian
from bouton.search.methods.climb import climb
from bouton.search.methods.cma import cma
from bouton.search.methods.genetic import genetic
from bouton.search.methods.sampling import sample_at_random
from bouton.search.methods.swarm import swarm
from bouton.search.options import Options, options_for
from bouton.search.result import Found, Step
from bouton.search.run import Run, Stopped
from bouton.search.spaces import space_for
from bouton.search.variables import State

# A method runs until `Stopped` is raised in it, or returns a reason of its own.
METHODS: dict[str, Callable[[Run, Options], str]] = {
    "auto": auto,
    "random": sample_at_random,
    "climb": climb,
    "anneal": anneal,
    "genetic": genetic,
    "swarm": swarm,
    "cma": cma,
    "bayesian": bayesian,
}


def minimize(
    function: Callable[[Any], Any],
    space: Any,
    method: str = "auto",
    *,
    start: Any = None,
    constraints: Callable[[Any], Any] | Iterable[Callable[[Any], Any]] = (),
    evaluations: int | None = None,
    seconds: float | None = None,
    stop_cost: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    vectorized: bool = False,
    workers: int = 1,
    noisy: bool = False,
    callback: Callable[[Step], object] | None = None,
    progress: Progress | None = None,
    **method_options: Any,
) -> Found:
    """Find the point of `space` where `function` is lowest. docs/search.md has every option.

    `space` is a list of (low, high) pairs, a dict or list of variables from `bouton.search`, one
    such variable, or a `State`. A constraint holds where it returns True, or at most 0.
    Ctrl-C and errors in the function are raised, with the best so far as their `result`.
    """
    options = options_for(one_of("method", method, METHODS), method_options)
    problem = _problem(function, constraints)
    _check_method_suits(method, space)
    if whole("workers", workers) > 1 and vectorized:
        raise InputError("A vectorized function gets all points in one call. Leave workers out.")
    searched = space_for(space, start)
    population = options.population or 100
    size = 64 * population * searched.width  # Some eight arrays of the population's size.
    require_memory(size, f"A population of {population:,}", "Choose a smaller population.")
    if evaluations is None and seconds is None and options.generations is None:
        evaluations = _default_budget(method, searched.width)
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function, not {callback!r}.")
    rules = StopRules(evaluations, seconds, stop_cost, patience, unit="evaluations")
    if seconds is not None:
        _compile(method)
    run = Run(
        problem,
        searched,
        rules,
        seeded(seed),
        vectorized=vectorized,
        workers=workers,
        noisy=noisy,
        callback=callback,
        progress=progress,
    )
    found = _finish(run, method, options)
    if progress:
        progress(1.0)
    if math.isnan(found.cost):
        warn(f"The function returned NaN in all {counted(found.evaluations, 'evaluation')}.")
    elif not found.feasible:
        warn(f"No point met the constraints. The nearest misses them by {found.violation:.3g}.")
    return found


def _finish(run: Run, method: str, options: Options) -> Found:
    def found(reason: str) -> Found:
        point, cost, violation = run.ledger.leader
        best = None if point is None else run.space.arguments(point)[0]
        count, history = run.ledger.evaluations, run.ledger.history()
        return Found(best, cost, violation, count, reason, method, run.seconds, history)

    try:
        return found(METHODS[method](run, options))
    except Stopped as stop:
        return found(stop.reason)
    except KeyboardInterrupt:
        raise Interrupted(found("interrupted")) from None
    except Exception as error:
        if run.ledger.evaluations:
            error.add_note("The search's best result so far is this exception's `result`.")
        vars(error)["result"] = found("error")
        raise


def _problem(function: Any, constraints: Any) -> Problem:
    if not callable(function):
        raise InputError(f"minimize takes the cost function first, not {function!r}.")
    many = isinstance(constraints, Iterable) and not isinstance(constraints, dict)
    rules = list(constraints) if many else [constraints]
    for rule in rules:
        if not callable(rule):
            raise InputError(
                f"The constraint {rule!r} is no function. Give a function of the point that "
                "returns True, or a number that is at most 0, where the point is allowed."
            )
    return Problem(function, rules)


def _check_method_suits(method: str, space: Any) -> None:
    if not isinstance(space, State):
        return
    if method in ("swarm", "cma", "bayesian"):
        raise InputError(
            f"The method {method!r} needs variables, and a State has only neighbours. "
            "Use 'anneal', 'climb' or 'genetic'."
        )
    if method == "genetic" and space.crossover is None:
        raise InputError("The method 'genetic' needs a crossover. Give the State one.")


def _default_budget(method: str, width: int) -> int:
    return 100 if method == "bayesian" else min(max(2_000 * width, 10_000), 200_000)


@cache
def _compile(method: str) -> None:
    """Run a toy problem, so that compiling takes nothing from the user's seconds."""
    for part in ("anneal", "cma") if method == "auto" else (method,):
        minimize(sum, [(0, 1)], part, evaluations=12 if part == "bayesian" else 200, seed=0)
