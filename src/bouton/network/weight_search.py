"""Training by search: a network's weights and thresholds are the variables of `minimize`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.arrays import Floats
from bouton.core.checks import positive
from bouton.core.errors import InputError
from bouton.network.architecture import Architecture
from bouton.network.checks import checked_rows
from bouton.network.network import Network
from bouton.network.sources import Block
from bouton.search.minimize import minimize
from bouton.search.result import Found

MOST_PARAMETERS = 20_000
# Wide enough for one input from 0 to 1 to drive a sigmoid from 1% to 99%.
_USUAL_RANGE = 10.0

Judgement = Callable[[Network], Any]


def search_weights(
    network: Network,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    cost: Judgement | None = None,
    method: str = "auto",
    sample_weight: ArrayLike | None = None,
    weight_range: float | None = None,
    constraints: Judgement | Iterable[Judgement] = (),
    seed: int | None = None,
    **options: Any,
) -> Found:
    """`Network.search`, which explains the arguments."""
    architecture, state = network.architecture, network.state
    if architecture.parameter_count > MOST_PARAMETERS:
        raise InputError(
            f"This network has {architecture.parameter_count:,} weights and thresholds, and a "
            f"search takes up to {MOST_PARAMETERS:,}. Use smaller layers, or train."
        )
    for name in {"start", "vectorized"} & set(options):
        raise InputError(f"A search of a network's weights has no option {name!r}.")
    if cost is None and x is not None and y is not None:
        cost = partial(_squared_error, _as_outputs(architecture, x, y, sample_weight))
        options.setdefault("stop_cost", 0.0)
    elif not callable(cost) or any(given is not None for given in (x, y, sample_weight)):
        raise InputError("Give either rows, as x and y, or a cost: a function of the network.")
    if method == "auto" and architecture.has_threshold_units:
        method = "anneal"  # Steps make a cost of plateaus, with no shape for `auto` to learn.

    places = _places(architecture)
    start = state.parameters[places].astype(float)
    reach = max(_USUAL_RANGE, np.abs(start).max())
    reach = reach if weight_range is None else positive("weight_range", weight_range)
    rules = constraints if isinstance(constraints, Iterable) else [constraints]

    def adopt(found: Found) -> Found:
        if found.best is not None:
            state.parameters[places] = found.best
            state.reset_optimizer()
            state.epoch, state.row = state.epoch + 1, 0  # So the next search draws other numbers.
        return replace(found, best=_copy(network))

    try:
        found = minimize(
            _OfWeights(cost, network),
            [(-reach, reach)] * len(start),
            method,
            start=np.clip(start, -reach, reach),
            constraints=[_OfWeights(rule, network) if callable(rule) else rule for rule in rules],
            seed=state.key + state.epoch if seed is None else seed,
            **options,
        )
    except BaseException as error:
        if isinstance(so_far := vars(error).get("result"), Found):
            vars(error)["result"] = adopt(so_far)
        raise
    return adopt(found)


class _OfWeights:
    """A function of a network, as one of its weights. Each call at a time has its own network."""

    def __init__(self, judge: Judgement, network: Network) -> None:
        self._judge, self._pattern, self._idle = judge, network, list[Network]()

    def __call__(self, weights: Floats) -> Any:
        try:
            network = self._idle.pop()
        except IndexError:
            network = _copy(self._pattern)
        network.state.parameters[_places(network.architecture)] = weights
        verdict = self._judge(network)
        self._idle.append(network)
        return verdict


def _copy(network: Network) -> Network:
    return Network.from_parameters(network.architecture, network.parameters, network.state.key)


@cache
def _places(architecture: Architecture) -> NDArray[np.intp]:
    """Where each parameter lies in a network's buffer, whose layout depends on the processor."""
    numbered = architecture.unpack(np.arange(architecture.buffer_size, dtype=np.float32))
    return np.concatenate([array.ravel() for array in numbered.values()]).astype(np.intp)


def _as_outputs(
    architecture: Architecture, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None
) -> Block:
    """The rows, with any class indices as the outputs that stand for them."""
    rows = checked_rows(architecture, x, y, weights)
    assert rows.targets is not None
    if rows.targets.ndim == 2:
        return rows
    outputs = rows.targets[:, None] == np.arange(architecture.sizes[-1])
    return rows._replace(targets=outputs.astype(np.float32))


def _squared_error(rows: Block, network: Network) -> float:
    misses = network.forward(rows.inputs).astype(float) - np.asarray(rows.targets)
    weighed = misses if rows.weights is None else misses * rows.weights[:, None]
    return float(np.vdot(weighed, misses) / misses.size)
