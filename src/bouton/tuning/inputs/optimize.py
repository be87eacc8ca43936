"""`bouton.optimize`: the inputs that give a model's highest, lowest or a wanted prediction."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import whole
from bouton.core.errors import InputError, Interrupted
from bouton.core.notices import Notice, emit, warning
from bouton.core.progress import Progress
from bouton.core.wording import plain_number
from bouton.model.model import Model
from bouton.preprocessing.table import TablePreprocessor, table_preprocessor
from bouton.search.evaluation import checked_constraints, total_violation
from bouton.search.minimize import minimize as search
from bouton.search.result import Found
from bouton.tuning.inputs.coordinate_search import coordinate_search
from bouton.tuning.inputs.domains import (
    Domain,
    decode_rows,
    domains_of,
    encode_points,
    training_domain,
    value_text,
)
from bouton.tuning.inputs.goal import Goal
from bouton.tuning.inputs.profiles import profiles_around
from bouton.tuning.inputs.result import Optimum

Constraint = Callable[[dict[str, Any]], Any]

_REFINING_EVALUATIONS = 100  # For each free column.
_MAX_DISAGREEMENT = 0.15  # Between probabilities.


def optimize(
    model: Model,
    *,
    maximize: bool = False,
    minimize: bool = False,
    wanted: float | None = None,
    of: Any = None,
    fix: Mapping[str, Any] | None = None,
    bound: Mapping[str, Any] | None = None,
    constraints: Constraint | Iterable[Constraint] = (),
    caution: float = 0.0,
    evaluations: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Optimum:
    """Search the ranges and categories seen in training for the inputs that best meet one goal.

    Args:
        model: A model of a table.
        maximize: Seek the highest prediction.
        minimize: Seek the lowest.
        wanted: Seek this number, or this probability.
        of: The class or the target that is meant, where the model has several.
        fix: A value for each of some columns.
        bound: For each of some columns, a pair (low, high) or a list of labels.
        constraints: Functions of a dict of inputs. One holds where it gives True, or at most 0.
        caution: Count this many of the members' standard deviations against a prediction.
        evaluations: The most rows to try. By default about 12,000.
        seed: The same seed gives the same answer.
        threads: By default the model's. Only large networks use more than one.
        progress: Called with the share of the search that is done.

    Raises:
        InputError: The model or an option is wrong.
        Interrupted: On Ctrl-C. Its `result` has the best inputs so far.
    """
    if not (isinstance(model, Model) and isinstance(model.intake, TablePreprocessor)):
        cure = " Open the file with bouton.load." * isinstance(model, str | os.PathLike)
        kind = type(model).__name__
        raise InputError(f"optimize needs a model of a table, not this {kind}.{cure}")
    workers = thread_count(model.threads if threads is None else threads)
    goal = Goal.checked(model, maximize, minimize, wanted, of, caution, workers)
    domains = domains_of(table_preprocessor(model.intake), fix, bound, model.summary.unread)
    goal = replace(goal, domains=domains)
    if not (free := sum(domain.is_free for domain in domains)):
        raise InputError("Every column is fixed. Leave one free, or use predict.")
    rules = checked_constraints(constraints)
    # Coordinate search cannot follow a constraint between columns, so the GA needs more budget.
    default = min(3_000 * free, 60_000 if rules else max(12_000, 300 * free))
    budget = default if evaluations is None else whole("evaluations", evaluations, least=20)
    found = None
    try:
        for better in _search(goal, domains, rules, budget, seed, progress):
            found = better
    except KeyboardInterrupt as interruption:
        found = interruption.result if isinstance(interruption, Interrupted) else found
        if found is None or found.best is None:
            raise KeyboardInterrupt from None
        raise Interrupted(_optimum(goal, domains, found)) from None
    assert found is not None
    optimum = _optimum(goal, domains, found)
    emit(*optimum.notices[not found.feasible :])  # The search has given that one.
    return optimum


def _search(
    goal: Goal,
    domains: Sequence[Domain],
    rules: Sequence[Constraint],
    budget: int,
    seed: int | None,
    progress: Progress | None,
) -> Iterator[Found]:
    """Ever better results: a genetic algorithm's, and then those of coordinate search from it."""
    started, space = perf_counter(), [domain.variable for domain in domains if domain.is_free]
    found = search(
        lambda points: goal.costs(encode_points(domains, points.values())),
        dict(enumerate(space)),
        "genetic",
        constraints=[partial(_batched, rule, domains) for rule in rules],
        evaluations=max(budget // 2, budget - _REFINING_EVALUATIONS * len(space)),
        # Members predict many rows at once, but a few columns gain more from frequent restarts.
        population=min(max(20 * len(space), 100), 400, max(budget // 25, 6)),
        vectorized=True,
        seed=seed,
        progress=progress,
    )
    yield found

    def costs(points: Floats) -> Floats:
        return goal.costs(encode_points(domains, points), break_ties=False)

    def is_feasible(point: Floats) -> bool:
        rows = decode_rows(domains, encode_points(domains, point)) if rules else ()
        return not any(total_violation(rules, row) for row in rows)

    if found.feasible and found.stopped_by != "exhausted":
        for better in coordinate_search(found, space, costs, is_feasible, budget):
            yield replace(better, seconds=perf_counter() - started)


def _batched(rule: Constraint, domains: Sequence[Domain], points: Mapping[int, Any]) -> list[Any]:
    return [rule(row) for row in decode_rows(domains, encode_points(domains, points.values()))]


def _optimum(goal: Goal, domains: Sequence[Domain], found: Found) -> Optimum:
    model, cells = goal.model, encode_points(domains, found.best.values())
    mean, members, weights = predicted = goal.predict(cells)
    held_out, is_number = model.summary.held_out, model.target.objective.numeric
    own_scores = held_out.parts.get(goal.name, held_out.scores)
    exposure = 1.0 if (given := model.exposure(cells)) is None else given.item()
    at_best = list(zip(domains, cells[:, 0].tolist(), strict=True))
    ranges = [
        (d, cell) for d, cell in at_best if not d.choices and d.high - d.low > d.column.resolution
    ]
    optimum = Optimum(
        inputs=next(decode_rows(domains, cells)),
        prediction=float(np.clip(mean.item(), *np.multiply(goal.limits, exposure))),
        of=goal.name,
        is_probability=not is_number,
        goal=goal.kind,
        wanted=goal.wanted,
        members=members.ravel().tolist(),
        weights=weights.tolist(),
        disagreement=predicted.disagreement.item(),
        usual_error=own_scores.get("rmse"),
        allowed={domain.column.name: domain.describe() for domain in domains},
        at_limit=[d.column.name for d, cell in ranges if cell in (d.low, d.high)],
        notices=[],
        profiles=profiles_around(cells, goal, domains),
        search=found,
    )
    return replace(optimum, notices=list(_warnings(optimum, goal, mean.item(), at_best, exposure)))


def _warnings(
    optimum: Optimum,
    goal: Goal,
    unclipped: float,
    at_best: Sequence[tuple[Domain, float]],
    exposure: float,
) -> Iterator[Notice]:
    if not optimum.search.feasible:
        yield warning("No inputs met the constraints. These come nearest.")
    for domain, cell in at_best[: goal.model.intake.exposure]:
        column = domain.column
        if not column.levels and (cell < column.low or cell > column.high):
            value, seen = value_text(domain.value(cell)), training_domain(column).describe()
            text = "{column!r} is fixed at {value}, outside its range in training, {seen}."
            yield warning(text, column=column.name, value=value, seen=seen)
    (low, high), wanted = np.multiply(goal.seen, exposure), goal.wanted
    if wanted is not None and abs(optimum.prediction - wanted) > (high - low) / 1000:
        text = "No inputs were found that give {wanted}. These come nearest."
        yield warning(text, wanted=plain_number(wanted))
    if not low <= unclipped <= high:
        yield warning(
            "The members extrapolate to {unclipped}, beyond any target in training."
            + " The model clips that to {clipped}." * (optimum.prediction != unclipped),
            unclipped=plain_number(unclipped),
            clipped=plain_number(optimum.prediction),
        )
    tolerable = _MAX_DISAGREEMENT if optimum.is_probability else optimum.usual_error
    if tolerable is not None and optimum.disagreement > tolerable:
        yield warning(
            "The members disagree widely here, a sign that training had no rows like this. Try "
            "the inputs before you trust them, narrow them with --bound, or raise --caution."
        )
