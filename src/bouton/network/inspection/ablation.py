"""Ablation (damage) tests of fault tolerance: knock out neurons or links, and score what is left.

A link is knocked out by setting its weight to 0, and a neuron by doing so to its outgoing links.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Bools, Floats, Floats32
from bouton.core.checks import names_given, one_of, seeded, whole
from bouton.core.errors import InputError, counted
from bouton.core.progress import Progress
from bouton.core.wording import score_name, score_text
from bouton.display.page import PageTable, Picture, notebook_view
from bouton.network.architecture import Architecture
from bouton.network.base import BaseNetwork
from bouton.network.inspection.names import find_part
from bouton.network.inspection.scoring import AnyNetwork, Scorer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PARTS = ("neurons", "links")


@dataclass(frozen=True)
class DamageOptions:
    parts: str | Sequence[str] | None = None
    """"neurons" or "links". By default both, where there are hidden neurons."""
    shares: ArrayLike = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
    repeats: int = 5
    """How many random orders to knock them out in."""
    rows: int = 2000
    """Of more rows than this, a sample is scored."""
    seed: int | None = 0
    progress: Progress | None = None


class DamageCurve(NamedTuple):
    shares: Floats
    """Of the hidden neurons, or of all links, after rounding to whole ones."""
    scores: Floats
    """[share][repeat]."""


@dataclass(frozen=True)
class Damage:
    score: str
    """"accuracy" or "rmse"."""
    rows: int
    baseline: float
    """The score of a constant prediction: the mean, or the commonest class."""
    curves: dict[str, DamageCurve]
    """For "neurons", where the network has hidden ones, and for "links"."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from bouton.network.plots.curves import damage_curves

        return damage_curves(self.curves, self.score, self.baseline, ax)

    def _repr_html_(self) -> str:
        return notebook_view(*damage_blocks(self))


def _links(architecture: Architecture, parameters: dict[str, Floats32]) -> dict[int, Floats32]:
    """For each layer that has weights, a view of them as [pixel][source][neuron]."""
    return {
        layer: parameters[f"weights.{layer}"].reshape(
            -1, *architecture.widths[layer - 1 : layer + 1]
        )
        for layer in architecture.weighted_layers
    }


def knock_out(network: AnyNetwork, names: Iterable[str]) -> AnyNetwork:
    """A copy without these inputs, hidden neurons and links."""
    architecture, parameters = network.architecture, network.parameters
    links = _links(architecture, parameters)
    for name in names:
        layer, neuron, source = find_part(name, architecture)
        if source is not None:
            links[layer][:, source, neuron] = 0
        elif layer < max(links):
            links[min(above for above in links if above > layer)][:, neuron] = 0
        else:
            raise InputError(f"{name} is an output. Knock out the links into it.")
    return network.from_parameters(architecture, parameters, seed=0)


def measure_damage(scorer: Scorer[Any], options: DamageOptions) -> Damage:
    """Score the networks as each loses a growing share of its parts, chosen at random."""
    shares = np.array(options.shares, object).ravel().tolist()
    if not shares or not all(isinstance(s, Real) and 0 <= float(s) <= 1 for s in shares):
        raise InputError(f"shares must be numbers from 0 to 1, not {options.shares!r}.")
    rng, repeats = seeded(options.seed), whole("repeats", options.repeats)
    sample = np.sort(rng.permutation(len(scorer.y))[: whole("rows", options.rows)])
    networks, inputs, y = scorer.networks, scorer.inputs[sample], scorer.y[sample]
    kinds, curves = _kinds(options.parts, networks), {}
    for done, kind in enumerate(kinds):
        sizes = np.array([_count(network, kind) for network in networks])
        # In a small network, several shares round to the same count.
        counts = np.unique(np.rint(np.outer(shares, sizes)).astype(int), axis=0)
        scores = np.empty((len(counts), repeats))
        for repeat in range(repeats):
            ranks = [rng.permutation(size) for size in sizes]
            for step, lost in enumerate(counts):
                members = zip(networks, ranks, lost, strict=True)
                damaged = [_without(network, kind, rank < n) for network, rank, n in members]
                scores[step, repeat] = scorer.score(damaged, inputs, y)
                if options.progress:
                    share_done = (repeat + (step + 1) / len(counts)) / repeats
                    options.progress((done + share_done) / len(kinds))
        curves[kind] = DamageCurve(counts.sum(axis=1) / sizes.sum(), scores)
    return Damage(scorer.metric, len(y), scorer.baseline(inputs, y), curves)


def _kinds(parts: str | Sequence[str] | None, networks: Sequence[BaseNetwork]) -> list[str]:
    has_hidden = any(_count(network, "neurons") for network in networks)
    if parts is None:
        return list(_PARTS) if has_hidden else ["links"]
    kinds = [one_of("parts", kind, _PARTS) for kind in names_given(parts)]
    if "neurons" in kinds and not has_hidden:
        raise InputError("The network has no hidden neurons to knock out. Try its links.")
    return kinds


def _part_shapes(architecture: Architecture, kind: str) -> dict[int, tuple[int, int]]:
    """For each layer, the shape that has a place for each hidden neuron below it, or each link."""
    widths, layers = architecture.widths, architecture.weighted_layers
    if kind == "neurons":
        return {layer: (widths[layer - 1], 1) for layer in layers[1:]}
    return {layer: (widths[layer - 1], widths[layer]) for layer in layers}


def _count(network: BaseNetwork, kind: str) -> int:
    return sum(map(math.prod, _part_shapes(network.architecture, kind).values()))


def _without(network: AnyNetwork, kind: str, dead: Bools) -> AnyNetwork:
    """`dead` has a flag for each hidden neuron, or for each link, layer after layer."""
    architecture, parameters, start = network.architecture, network.parameters, 0
    links = _links(architecture, parameters)
    for layer, shape in _part_shapes(architecture, kind).items():
        links[layer] *= ~dead[start : (start := start + math.prod(shape))].reshape(shape)
    return network.from_parameters(architecture, parameters, seed=0)


def damage_blocks(damage: Damage) -> tuple[Picture, PageTable]:
    curves, metric = damage.curves, damage.score
    repeats = counted(next(iter(curves.values())).scores.shape[1], "random order")
    # In a small network, rounding gives the two curves different shares.
    means = [
        {round(100 * share): float(np.mean(scores)) for share, scores in zip(*curve, strict=True)}
        for curve in curves.values()
    ]
    rows = [
        (f"{percent}%", *(score_text(metric, curve.get(percent)) for curve in means))
        for percent in sorted(set[int]().union(*means))
    ]
    picture = Picture(
        "Damage curve",
        f"Each band spans {repeats} of knocking parts out; the longer a curve stays level, the "
        "less the predictions depend on any one part.",
        damage.plot,
    )
    return picture, PageTable(
        ("Knocked out", *(kind.capitalize() for kind in curves)),
        rows,
        "r" * (1 + len(curves)),
        f"{score_name(metric)} after damage",
        f"The mean of {repeats} on {counted(damage.rows, 'example')}. A constant prediction "
        f"scores {score_text(metric, damage.baseline)}.",
    )
