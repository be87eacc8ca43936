"""`bouton.route`: read the places, solve the travelling salesman problem, and build the result."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Ints
from bouton.core.checks import one_of, seeded
from bouton.core.errors import InputError, Interrupted
from bouton.core.options import split_options
from bouton.core.progress import Progress
from bouton.core.recording import Callback, checked_callback, recorder_for
from bouton.core.stopping import Stopped, StopRules
from bouton.files.options import ReadOptions
from bouton.routes.constraints import constrained_problem, initial_order
from bouton.routes.io.reading import read_places
from bouton.routes.kernels.candidates import scan_matrix
from bouton.routes.kernels.costs import edge_costs, leg_lengths
from bouton.routes.options import METHOD_RULES, METHODS, ColumnOptions, MethodOptions, Place
from bouton.routes.places import Places
from bouton.routes.recording import RouteRecording, RouteWatcher, step_bytes
from bouton.routes.result import COOLING, HISTORY, Route
from bouton.routes.run import TOLERANCE, RouteRun, Stopwatch
from bouton.routes.solvers.dispatch import check_method, solve
from bouton.routes.solvers.reduction import Reduction
from bouton.routes.step import RouteStep
from bouton.search.options import checked_for_method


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
    callback: Callback[RouteStep] | None = None,
    record: bool | int = False,
    on_read: Callable[[Places], None] | None = None,
    **options: Any,
) -> Route:
    """Solve the travelling salesman problem: the shortest route that visits each place once.

    `places` is an array of coordinates, a frame, or the path of a table or a TSPLIB file. Or give
    `distances`, a square matrix. A place is given by name, or by row from 0. Ctrl-C raises
    `Interrupted`, with the best route so far as its `result`. docs/routes.md has every option.
    """
    clock = Stopwatch()
    columns, settings, reading = split_options(
        options, ColumnOptions, MethodOptions, ReadOptions, also=signature(route).parameters
    )
    checked_for_method(one_of("method", method, METHODS), vars(settings), METHOD_RULES)
    rules = StopRules(iterations, seconds, stop_cost, patience, unit="iterations")
    generator, threads = seeded(seed), thread_count(threads)
    if (places is None) == (distances is None):
        raise InputError("route needs either places or distances=, and not both.")

    clock.compile(edge_costs, leg_lengths, scan_matrix)
    found = read_places(distances if places is None else places, places is None, columns, reading)
    if on_read:
        on_read(found)
    if found.distances.has_missing:
        clock.load("scipy.sparse.csgraph")
    if found.distances.uses_spatial_index:
        clock.load("scipy.spatial")
    problem = constrained_problem(found, start, end, open, required)
    order = None if initial is None else initial_order(found, problem, initial)
    check_method(method, problem, order)

    reduction = Reduction(problem)
    recorder, watcher = recorder_for(record, step_bytes(len(found))), None
    if checked_callback(callback) or recorder:
        watcher = RouteWatcher(reduction, callback, recorder)
    run = RouteRun(reduction.reduced, rules, clock, generator, threads, progress, watcher)
    try:
        stopped_by = solve(run, method, settings, None if order is None else reduction.apply(order))
    except KeyboardInterrupt as interrupt:
        if not run.is_feasible:
            raise
        raise Interrupted(
            _result(found, reduction, run, method, "interrupted", watcher)
        ) from interrupt
    if stopped_by != "callback":
        with suppress(Stopped):  # It is over anyway, but a callback is to see the end.
            run.show()
    return _result(found, reduction, run, method, stopped_by, watcher)


def _result(
    places: Places,
    reduction: Reduction,
    run: RouteRun,
    method: str,
    stopped_by: str,
    watcher: RouteWatcher | None,
) -> Route:
    order = reduction.expand(run.problem.places_of(run.best))
    legs = reduction.original.legs(order)
    if not run.is_feasible:
        raise _infeasible(places, order, int(legs.argmax()), proved=run.bound >= run.cutoff)
    length, bound = math.fsum(legs), run.length_of(run.bound)
    is_exact = places.distances.is_integer and length < 2**53
    optimal = bound >= (length if is_exact else length * (1 - TOLERANCE))
    steps = watcher and watcher.snapshots(run)
    cooling = np.array(run.cooling, COOLING).view(np.recarray) if run.cooling else None
    return Route(
        order=order,
        length=length,
        bound=length if optimal else bound,
        optimal=optimal,
        round_trip=run.problem.closed,
        method=method,
        stopped_by=stopped_by,
        iterations=run.iterations,
        seconds=run.clock(),
        legs=legs,
        history=np.array(run.history, HISTORY).view(np.recarray),
        places=places,
        cooling=cooling,
        recording=RouteRecording(places, reduction.original, method, steps) if steps else None,
    )


def _infeasible(places: Places, order: Ints, leg: int, proved: bool) -> InputError:
    origin, destination = (places.describe(order[at % len(order)]) for at in (leg, leg + 1))
    fault = "there is no route" if proved else "no route was found"
    cure = "Add links." if proved else "Add links, or search for longer."
    return InputError(
        f"In {places.source}, {fault} that visits each place once by the links given. The "
        f"closest lacks a link from {origin} to {destination}. {cure}"
    )
