"""Gradient-free training (neuroevolution): the network's parameters are `minimize`'s variables."""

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
from bouton.network.base import BaseNetwork
from bouton.network.checks import checked_rows
from bouton.network.inspection.scoring import target_outputs
from bouton.network.sources import Block
from bouton.search.minimize import minimize
from bouton.search.result import Found

MOST_PARAMETERS = 20_000
# Wide enough for one input from 0 to 1 to drive a sigmoid from 1% to 99%.
_DEFAULT_BOUND = 10.0

NetworkFunction = Callable[[Any], Any]


def search_weights(
    network: BaseNetwork,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    cost: NetworkFunction | None = None,
    method: str = "auto",
    sample_weight: ArrayLike | None = None,
    weight_range: float | None = None,
    constraints: NetworkFunction | Iterable[NetworkFunction] = (),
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
        rows = checked_rows(architecture, x, y, sample_weight)
        cost = partial(_squared_error, rows._replace(targets=target_outputs(architecture, rows)))
        options.setdefault("stop_cost", 0.0)
    elif not callable(cost) or any(given is not None for given in (x, y, sample_weight)):
        raise InputError("Give either rows, as x and y, or a cost: a function of the network.")
    if method == "auto" and architecture.has_threshold_units:
        method = "anneal"  # Threshold units make the cost piecewise constant.

    indices = _buffer_indices(architecture)
    start = state.parameters[indices].astype(float)
    bound = max(_DEFAULT_BOUND, np.abs(start).max())
    bound = bound if weight_range is None else positive("weight_range", weight_range)
    rules = constraints if isinstance(constraints, Iterable) else [constraints]

    def adopt(found: Found) -> Found:
        if found.best is not None:
            state.parameters[indices] = found.best
            state.reset_optimizer()
            state.epoch, state.row = state.epoch + 1, 0  # This changes the next default seed.
        return replace(found, best=_copy(network))

    try:
        found = minimize(
            _WeightFunction(cost, network),
            [(-bound, bound)] * len(start),
            method,
            start=np.clip(start, -bound, bound),
            constraints=[
                _WeightFunction(rule, network) if callable(rule) else rule for rule in rules
            ],
            seed=state.key + state.epoch if seed is None else seed,
            **options,
        )
    except BaseException as error:
        if isinstance(so_far := vars(error).get("result"), Found):
            vars(error)["result"] = adopt(so_far)
        raise
    return adopt(found)


class _WeightFunction:
    """Wraps a function of a network as one of its weights. Concurrent calls share no network."""

    def __init__(self, function: NetworkFunction, network: BaseNetwork) -> None:
        self._function, self._template, self._idle = function, network, list[BaseNetwork]()

    def __call__(self, weights: Floats) -> Any:
        try:
            network = self._idle.pop()
        except IndexError:
            network = _copy(self._template)
        network.state.parameters[_buffer_indices(network.architecture)] = weights
        value = self._function(network)
        self._idle.append(network)
        return value


def _copy(network: BaseNetwork) -> BaseNetwork:
    return network.from_parameters(network.architecture, network.parameters, network.state.key)


@cache
def _buffer_indices(architecture: Architecture) -> NDArray[np.intp]:
    """Where each parameter lies in a network's buffer, whose layout depends on the processor."""
    numbered = architecture.unpack(np.arange(architecture.buffer_size, dtype=np.float32))
    return np.concatenate([numbered[name].ravel() for name in architecture.learned]).astype(np.intp)


def _squared_error(rows: Block, network: BaseNetwork) -> float:
    residuals = network.forward(rows.inputs).astype(float) - np.asarray(rows.targets)
    weighted = residuals if rows.weights is None else residuals * rows.weights[:, None]
    return float(np.vdot(weighted, residuals) / residuals.size)
