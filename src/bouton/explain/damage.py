"""Fault tolerance: knock out neurons or links, and see what is left of the score.

A dead link has the weight 0. A dead neuron is silent, so all the links that leave it are dead.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats
from bouton.core.checks import one_of, seeded, whole
from bouton.core.errors import InputError
from bouton.core.progress import Progress
from bouton.explain.exams import Exam, known_rows, model_exam, network_exam, take_rows
from bouton.explain.members import member_of, with_members
from bouton.explain.names import find_part
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.network.network import Network

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
PARTS = ("neurons", "links")
_OPTIONS = ("parts", "shares", "repeats", "rows", "seed", "progress")


class Curve(NamedTuple):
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
    """The score of always giving the usual answer."""
    curves: dict[str, Curve]
    """For "neurons", where the network has hidden ones, and for "links"."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from bouton.report import plots

        return plots.damage(self, ax)

    def _repr_html_(self) -> str:
        from bouton.report import notebook

        return notebook.damage(self)


def knock_out(network: Network, names: Iterable[str]) -> Network:
    """A copy without these inputs, hidden neurons and links."""
    architecture, parameters = network.architecture, network.parameters
    for name in names:
        layer, neuron, source = find_part(name, architecture)
        if source is not None:
            parameters[f"weights.{layer}"][source, neuron] = 0
        elif layer < len(architecture.activations):
            parameters[f"weights.{layer + 1}"][neuron] = 0
        else:
            raise InputError(f"{name} is an output, the answer itself. Knock out links into it.")
    return Network.from_parameters(architecture, parameters, seed=0)


def knock_out_of_model(model: Model, names: Iterable[str], member: int = 1) -> Model:
    victim = member_of(model, member)
    networks = model.ensemble.networks
    return with_members(model, [knock_out(n, names) if n is victim else n for n in networks])


def damage_network(network: Network, x: ArrayLike, y: ArrayLike, **options: Any) -> Damage:
    for name in options:
        one_of("An option of damage", name, _OPTIONS)
    return measure_damage(network_exam(network, x, y), **options)


def damage_model(model: Model, data: Any, **options: Any) -> Damage:
    """Takes the options of `measure_damage`, and those of `Model.evaluate`."""
    known = [*_OPTIONS, "labels", *(field.name for field in fields(ReadOptions))]
    for name in options:
        one_of("An option of damage", name, known)
    chosen = {name: options.pop(name) for name in _OPTIONS if name in options}
    if "labels" in options:  # Images in an array, whose labels stand beside them.
        rows = take_rows(model, data).inputs, model.answer(data, **options).truth
    else:
        rows = known_rows(model, take_rows(model, data, labelled=True, **options))
    return measure_damage(model_exam(model, *rows), **chosen)


def measure_damage(
    exam: Exam,
    *,
    parts: str | Sequence[str] | None = None,
    shares: ArrayLike = SHARES,
    repeats: int = 5,
    rows: int = 2000,
    seed: int | None = 0,
    progress: Progress | None = None,
) -> Damage:
    """Score the networks after each has lost a growing share of its parts, chosen at random.

    Args:
        parts: "neurons" or "links". By default both, where there are hidden neurons.
        shares: From 0 to 1.
        repeats: How many random orders to knock them out in.
        rows: Of more rows than this, a sample is scored.
    """
    wanted = np.array(shares, object).ravel().tolist()
    if not wanted or not all(isinstance(s, Real) and 0 <= float(s) <= 1 for s in wanted):
        raise InputError(f"shares must be numbers from 0 to 1, not {shares!r}.")
    rng, repeats = seeded(seed), whole("repeats", repeats)
    sample = np.sort(rng.permutation(len(exam.truth))[: whole("rows", rows)])
    inputs, truth = exam.inputs[sample], exam.truth[sample]
    kinds, curves = _kinds(parts, exam.networks), {}
    for done, kind in enumerate(kinds):
        sizes = np.array([_count(network, kind) for network in exam.networks])
        # In a small network several shares come to the same whole number.
        counts = np.unique(np.rint(np.outer(wanted, sizes)).astype(int), axis=0)
        scores = np.empty((len(counts), repeats))
        for repeat in range(repeats):
            turns = [rng.permutation(size) for size in sizes]
            for step, losses in enumerate(counts):
                members = zip(exam.networks, turns, losses, strict=True)
                left = [_without(network, kind, turn < lost) for network, turn, lost in members]
                scores[step, repeat] = exam.grade(left, inputs, truth)
                if progress:
                    progress((done + (repeat + (step + 1) / len(counts)) / repeats) / len(kinds))
        curves[kind] = Curve(counts.sum(axis=1) / sizes.sum(), scores)
    return Damage(exam.score, len(truth), exam.baseline(truth), curves)


def _kinds(parts: str | Sequence[str] | None, networks: Sequence[Network]) -> list[str]:
    has_hidden = any(_count(network, "neurons") for network in networks)
    if parts is None:
        return list(PARTS) if has_hidden else ["links"]
    kinds = [
        one_of("parts", kind, PARTS) for kind in ([parts] if isinstance(parts, str) else parts)
    ]
    if "neurons" in kinds and not has_hidden:
        raise InputError("The network has no hidden neurons to knock out. Try its links.")
    return kinds


def _count(network: Network, kind: str) -> int:
    widths = network.architecture.widths
    return sum(widths[1:-1]) if kind == "neurons" else int(np.dot(widths[:-1], widths[1:]))


def _without(network: Network, kind: str, dead: np.ndarray) -> Network:
    """`dead` has a flag for each hidden neuron, or for each link, layer after layer."""
    parameters, start = network.parameters, 0
    for layer in range(2 if kind == "neurons" else 1, len(network.architecture.sizes)):
        weights = parameters[f"weights.{layer}"]
        shape = (len(weights), 1) if kind == "neurons" else weights.shape
        weights *= ~dead[start : (start := start + shape[0] * shape[1])].reshape(shape)
    return Network.from_parameters(network.architecture, parameters, seed=0)
