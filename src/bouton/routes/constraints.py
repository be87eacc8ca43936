"""Validate the constraints on a route: its ends, its required legs, and the links it may use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bouton.core.arrays import Ints
from bouton.core.errors import InputError, counted
from bouton.routes.options import Place
from bouton.routes.places import Places
from bouton.routes.problem import RouteProblem


def constrained_problem(
    places: Places,
    start: Place | None,
    end: Place | None,
    is_open: bool,
    required: Iterable[tuple[Place, Place]],
) -> RouteProblem:
    first = None if start is None else places.find("start", start)
    last = None if end is None else places.find("end", end)
    if is_open and last is not None and last == first and len(places) > 1:
        raise InputError("An open path cannot end where it starts. Leave out --open or --end.")
    closed = not is_open and last in (None, first)
    legs = [*places.required]
    wanted = "required takes pairs of places, like [(0, 2)]"
    for leg in _items(required, wanted):
        if len(pair := _items(leg, wanted)) != 2:
            raise InputError(f"{wanted}, not {leg!r}.")
        legs.append((places.find("required", pair[0]), places.find("required", pair[1])))
    if not places.distances.one_way:
        legs = [(min(leg), max(leg)) for leg in legs]
    problem = RouteProblem(
        places.distances,
        closed,
        (first or 0) if closed else first,
        None if closed or last == first else last,
        tuple(dict.fromkeys(legs)),
    )
    _check_required(places, problem)
    if closed and len(places) == 2:  # The one leg is travelled both ways.
        problem = replace(problem, required=())
    elif _is_fully_fixed(problem):  # The other legs leave no choice for this one.
        problem = replace(problem, required=problem.required[1:])
    if places.distances.has_missing:
        _check_connected(places, problem)
    return problem


def _items(given: object, wanted: str) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{wanted}, not {given!r}.")
    return list(given)


def _is_fully_fixed(problem: RouteProblem) -> bool:
    return len(problem.fixed_legs) == len(problem) + (not problem.closed)


def _check_required(places: Places, problem: RouteProblem) -> None:
    """The legs must form paths, or else be the whole route."""
    one_way = problem.distances.one_way
    degrees, far_end = Counter[tuple[int, bool]](), dict[int, int]()
    closing = problem.required[:1] if _is_fully_fixed(problem) else ()
    for a, b in problem.fixed_legs[::-1] if problem.required else []:
        degrees.update([(a, False), (b, one_way)])
        fault = None
        if max(degrees[a, False], degrees[b, one_way]) > 2 - one_way:
            fault = "gives a place more legs than a route can"
        elif far_end.get(a, a) == b and (a, b) not in closing:
            fault = "closes a subtour"
        elif len(places) not in (a, b) and not np.isfinite(problem.distances.between(a, b)):
            fault = "is a missing link"
        if fault:
            leg = f"from {places.describe(a)} to {places.describe(b)}"
            raise InputError(f"The required leg {leg} {fault}. Leave it out.")
        one, other = far_end.get(a, a), far_end.get(b, b)
        far_end[one], far_end[other] = other, one


def _check_connected(places: Places, problem: RouteProblem) -> None:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    linked = np.isfinite(problem.distances.values)
    np.fill_diagonal(linked, False)
    kind = "strong" if problem.closed else "weak"
    components = connected_components(csr_array(linked), connection=kind)[1]
    cut_off = np.flatnonzero(components != np.bincount(components).argmax())
    fault = "cannot be reached from the other places"
    fault += ", or left for them" * places.distances.one_way
    if not len(cut_off) and problem.closed and len(places) > 2:
        cut_off = np.flatnonzero((linked | linked.T).sum(axis=1) < 2)
        fault = "is linked to only one place, and a round trip visits each place once"
    if len(cut_off):
        more = f", like {counted(len(cut_off) - 1, 'other')}" * (len(cut_off) > 1)
        cure = "Check its spelling, add links" if places.name_column else "Add links"
        raise InputError(
            f"In {places.source}, {places.describe(cut_off[0])} {fault}{more}. "
            f"{cure}, or leave it out."
        )


def initial_order(places: Places, problem: RouteProblem, initial: Iterable[Place]) -> Ints:
    """Each place once. A round trip may name its first place again at the end."""
    given = _items(initial, "initial takes a list of places")
    order = [places.find("initial", place) for place in given]
    if len(order) == len(places) + 1 and order[0] == order[-1]:
        order.pop()
    visits = np.bincount(np.array(order, np.int64), minlength=len(places))
    if (visits != 1).any():
        place = int(visits.argmax() if visits.max() > 1 else visits.argmin())
        fault = "repeats" if visits[place] else "leaves out"
        raise InputError(f"initial {fault} {places.describe(place)}. List each place once.")
    if not problem.allows(problem.with_ends(np.array(order))):
        raise InputError("initial lacks a required leg. Put each pair side by side in it.")
    return np.array(order)
