"""`bouton.route`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import fields
from inspect import signature
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Ints
from bouton.core.checks import one_of, seeded
from bouton.core.errors import InputError, Interrupted, suggestion
from bouton.core.progress import Progress
from bouton.core.stopping import StopRules
from bouton.files.options import ReadOptions
from bouton.routes import classic
from bouton.routes.candidates import is_searched_by_rows
from bouton.routes.condensing import condense, contract, expand
from bouton.routes.kernels.candidates import survey
from bouton.routes.kernels.costs import edge_costs, measure
from bouton.routes.options import METHODS, Columns, MethodOptions, Place, take
from bouton.routes.places import Places
from bouton.routes.problem import Problem
from bouton.routes.reading import read_places
from bouton.routes.result import Route
from bouton.routes.run import TOLERANCE, Clock, Run
from bouton.routes.solving import solve
from bouton.routes.wishes import initial_order, pose

_HISTORY = [("seconds", float), ("iterations", int), ("length", float), ("bound", float)]


def route(
    places: Any = None,
    method: str = "auto",
    *,
    distances: Any = None,
    start: Place | None = None,
    end: Place | None = None,
    open: bool = False,
    required: Iterable[tuple[Place, Place]] = (),
    initial: Iterable[Place] | None = None,
    seconds: float | None = None,
    iterations: int | None = None,
    stop_cost: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    on_read: Callable[[Places], None] | None = None,
    **options: Any,
) -> Route:
    """The shortest route that visits each place once. docs/routes.md has every option.

    `places` is an array of coordinates, a frame, or the path of a table or a TSPLIB file.
    `distances` is a square matrix in its stead. A place is given by name, or by row from 0.
    Ctrl-C raises `Interrupted`, with the best route so far as its `result`.
    """
    clock = Clock()
    columns, settings, reading = _sorted_out(options)
    settings.check(one_of("method", method, METHODS))
    rules = StopRules(iterations, seconds, stop_cost, patience, unit="iterations")
    generator, threads = seeded(seed), thread_count(threads)
    if (places is None) == (distances is None):
        raise InputError("route needs either places or distances=, and not both.")
    clock.prepare(edge_costs, measure, survey)
    source = distances if places is None else places
    found = read_places(source, places is None, columns, reading)
    if on_read:
        on_read(found)
    if found.distances.has_missing:
        clock.load("scipy.sparse.csgraph")
    if not is_searched_by_rows(found.distances):
        clock.load("scipy.spatial")
    problem = pose(found, start, end, open, required)
    first_order = None if initial is None else initial_order(found, initial)
    _check_method_suits(method, problem, first_order)

    condensed, numbers = condense(problem)
    run = Run(condensed, rules, clock, generator, threads, progress)
    first_order = None if first_order is None else contract(first_order, numbers)
    try:
        stopped_by = solve(run, method, settings, first_order)
    except KeyboardInterrupt as interrupt:
        if not run.has_route:
            raise
        raise Interrupted(
            _answer(found, problem, run, numbers, method, "interrupted")
        ) from interrupt
    return _answer(found, problem, run, numbers, method, stopped_by)


def _sorted_out(options: dict[str, Any]) -> tuple[Columns, MethodOptions, ReadOptions]:
    records = Columns, MethodOptions, ReadOptions
    columns, settings, reading = (take(record, options) for record in records)
    for name in options:
        known = [*signature(route).parameters, *(f.name for r in records for f in fields(r))]
        raise InputError(f"route has no option {name!r}. {suggestion(name, known)}")
    return Columns(**columns), MethodOptions(**settings), ReadOptions(**reading)


def _check_method_suits(method: str, problem: Problem, initial: Ints | None) -> None:
    if method != "auto" and problem.required:
        raise InputError(f"The method {method!r} cannot keep required legs. Use 'auto'.")
    if method != "auto" and len(problem) > classic.MOST_PLACES:
        sizes = f"up to {classic.MOST_PLACES:,} places, not {len(problem):,}"
        raise InputError(f"The method {method!r} takes {sizes}. Use 'auto'.")
    if method == "nearest" and initial is not None:
        raise InputError("The method 'nearest' has no use for initial. Leave it out.")
    if initial is not None and not problem.allows(problem.with_ends(initial)):
        raise InputError("initial lacks a required leg. Put each pair side by side in it.")


def _answer(
    places: Places, problem: Problem, run: Run, numbers: Ints, method: str, stopped_by: str
) -> Route:
    order = problem.with_ends(expand(run.problem.places_of(run.best), numbers))
    legs = problem.legs(order)
    if not run.has_route:
        raise _no_route(places, order, int(legs.argmax()), proved=run.bound >= run.enough)
    length = math.fsum(legs)
    bound = run.length_of(run.bound)
    is_exact = places.distances.whole and length < 2**53
    optimal = bound >= length * (1 - TOLERANCE * (not is_exact))
    return Route(
        order=order,
        length=length,
        bound=length if optimal else bound,
        optimal=optimal,
        round_trip=problem.closed,
        method=method,
        stopped_by=stopped_by,
        iterations=run.iterations,
        seconds=run.clock(),
        legs=legs,
        history=np.array(run.history, _HISTORY).view(np.recarray),
        places=places,
    )


def _no_route(places: Places, order: Ints, leg: int, proved: bool) -> InputError:
    origin, destination = (places.describe(order[at % len(order)]) for at in (leg, leg + 1))
    fault = "there is no route" if proved else "no route was found"
    return InputError(
        f"In {places.source}, {fault} that visits each place once by the links given. The "
        f"closest lacks a link from {origin} to {destination}. Add links"
        + ("." if proved else ", or search for longer.")
    )
