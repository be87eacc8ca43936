"""The networks inside a model, and what their inputs and outputs stand for."""

from collections.abc import Sequence
from dataclasses import replace

from bouton.core.checks import whole
from bouton.core.errors import InputError, counted
from bouton.model.model import Model
from bouton.network.architecture import EMBEDDING_DIM
from bouton.network.network import Network
from bouton.preprocessing.steps import LOOKUPS, Step


def member_of(subject: Network | Model, member: int = 1) -> Network:
    """Counted from 1. A bare network is its own only member."""
    networks = (subject,) if isinstance(subject, Network) else subject.ensemble.networks
    if whole("member", member) > len(networks):
        raise InputError(f"There is no member {member}: only {counted(len(networks), 'network')}.")
    return networks[member - 1]


def with_members(model: Model, networks: Sequence[Network]) -> Model:
    """The model with other networks, for which its scores no longer speak."""
    ensemble = replace(model.ensemble, networks=tuple(networks))
    unscored = model.summary.after_more(0)
    return replace(model, ensemble=ensemble, summary=unscored, runs=[], answers=None)


def image_shape(subject: Network | Model) -> tuple[int, ...] | None:
    return getattr(getattr(subject, "intake", None), "shape", None)


def input_names(subject: Network | Model) -> list[str]:
    """A name for each value that the first layer receives, or none where they have none."""
    if isinstance(subject, Network) or image_shape(subject):
        return []
    encoding, names = subject.intake.encoding, []
    for step in encoding.steps:
        column = encoding.columns[step.column]
        if step.kind in LOOKUPS:
            names += [f"{column.name} #{number + 1}" for number in range(EMBEDDING_DIM)]
        else:
            names.append(column.name + _qualifier(step, column.levels))
    return names


def _qualifier(step: Step, levels: Sequence[str | None]) -> str:
    if step.kind == "equals" and levels and not step.period:
        level = levels[int(step.value)]
        return " missing" if level is None else f" = {level}"
    if step.kind == "missing":
        return " missing"
    return " cycle" if step.period or step.kind == "wave" else ""


def output_names(subject: Network | Model) -> list[str]:
    if isinstance(subject, Network):
        return []
    return [str(name) for name in subject.classes or subject.target.names]
