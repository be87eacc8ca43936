"""An encoding's steps as ONNX nodes. `Step` says what each kind does.

Steps of one kind share their nodes, so a wide table makes the constants longer and no more.
All is in 64 bits and divides where the kernel divides: large numbers lose nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Ints
from bouton.export.graph import Value, cosine_of_turns, joined, search_sorted
from bouton.preprocessing.kernels.encode import SOFT_LIMIT
from bouton.preprocessing.steps import Step

Steps = Sequence[Step]


def steps_onnx(cells: Value, steps: Steps, step_cells: Ints) -> Value:
    """cells[row, cell] in, inputs[row, step] out."""
    groups: dict[tuple[str, bool], list[int]] = {}
    for number, step in enumerate(steps):
        groups.setdefault((step.kind, bool(step.period)), []).append(number)
    parts = []
    for (kind, is_periodic), numbers in groups.items():
        alike = [steps[number] for number in numbers]
        x = cells.take(step_cells[numbers], axis=1)
        parts.append(KINDS[kind](_part_of_period(x, alike) if is_periodic else x, alike))
    order = np.argsort(np.concatenate(list(groups.values())))
    return joined(parts).astype(np.float32).take(order, axis=1)


def _each(steps: Steps, field: str) -> NDArray[Any]:
    return np.array([getattr(step, field) for step in steps])


def _part_of_period(x: Value, steps: Steps) -> Value:
    period = _each(steps, "period")
    rest = x.apply("Mod", period, fmod=1)  # This has the sign of x: negative before 1970.
    return (rest.replace_where(rest < 0, rest + period) / _each(steps, "unit")).apply("Floor")


def _scale(x: Value, steps: Steps) -> Value:
    held = x.clip(*np.array([step.knots or (-np.inf, np.inf) for step in steps]).T)
    z = ((held - _each(steps, "center")) / _each(steps, "spread")).clip(-1e9, 1e9)
    soft = z / SOFT_LIMIT
    return (z / (soft * soft + 1).apply("Sqrt")).replace_where(x.compare("IsNaN"), 0)


def _missing(x: Value, steps: Steps) -> Value:
    return x.compare("IsNaN").astype(np.float64) - _each(steps, "center")


def _equals(x: Value, steps: Steps) -> Value:
    is_equal = x.compare("Equal", _each(steps, "value")).astype(np.float64)
    return (is_equal - _each(steps, "center")).replace_where(x.compare("IsNaN"), 0)


def _wave(x: Value, steps: Steps) -> Value:
    turns = (x - _each(steps, "center")) / _each(steps, "spread")
    return cosine_of_turns(turns).replace_where(x.compare("IsNaN"), 0)


def _knots(x: Value, steps: Steps) -> tuple[Value, Ints, Ints]:
    """All in one constant, with each step's first and its number."""
    knots = x.graph.constant([knot for step in steps for knot in step.knots], np.float64)
    counts = np.array([len(step.knots) for step in steps])
    return knots, np.cumsum(counts) - counts, counts


def _curve(x: Value, steps: Steps) -> Value:
    x = x.replace_where(x.compare("IsNaN"), _each(steps, "center"))
    knots, first, counts = _knots(x, steps)
    low = search_sorted(x, knots, first, counts - 1)
    left, right = knots.take(low), knots.take(low + 1)
    passed: Value = low - first
    return passed.astype(np.float64) + ((x - left) / (right - left)).clip(0, 1)


def _level(x: Value, steps: Steps) -> Value:
    return (x + 1).replace_where(x.compare("IsNaN"), 0)


def _code(x: Value, steps: Steps) -> Value:
    knots, first, counts = _knots(x, steps)
    low = search_sorted(x, knots, first, counts - 1)
    nearest = low + (knots.take(low + 1) - x < x - knots.take(low)).astype(np.int64)
    is_near = (x - knots.take(nearest)).apply("Abs") <= _each(steps, "value")
    code: Value = (nearest - first + 1) * is_near.astype(np.int64)
    return code.astype(np.float64)


def _lookup(x: Value, steps: Steps) -> Value:
    (knots, first, _), is_missing = _knots(x, steps), x.compare("IsNaN")
    index = x.replace_where(is_missing, 0).astype(np.int64) + first
    return knots.take(index).replace_where(is_missing, 0)


KINDS: dict[str, Callable[[Value, Steps], Value]] = {
    "scale": _scale,
    "missing": _missing,
    "equals": _equals,
    "wave": _wave,
    "curve": _curve,
    "level": _level,
    "code": _code,
    "lookup": _lookup,
}
