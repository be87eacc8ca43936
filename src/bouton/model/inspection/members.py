"""The networks inside a model, and what their inputs and outputs stand for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bouton.core.checks import whole
from bouton.core.errors import InputError, counted
from bouton.model.base import BaseModel
from bouton.network.architecture import EMBEDDING_DIM
from bouton.network.inspection.names import NamedNetwork
from bouton.network.network import Network
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.steps import Step
from bouton.preprocessing.table import table_preprocessor

AnyModel = TypeVar("AnyModel", bound=BaseModel)


def networks_of(subject: Network | BaseModel) -> Sequence[Network]:
    """A bare network is its own only member."""
    return (subject,) if isinstance(subject, Network) else subject.ensemble.networks


def member_of(subject: Network | BaseModel, member: int = 1) -> Network:
    """Counted from 1."""
    networks = networks_of(subject)
    if whole("member", member) > len(networks):
        raise InputError(f"There is no member {member}: only {counted(len(networks), 'network')}.")
    return networks[member - 1]


def named_member(subject: Network | BaseModel, member: int = 1) -> NamedNetwork:
    network = member_of(subject, member)
    if isinstance(subject, Network):
        return NamedNetwork(network)
    return NamedNetwork(network, input_names(subject), output_names(subject), image_shape(subject))


def with_members(model: AnyModel, networks: Sequence[Network]) -> AnyModel:
    """A copy of the model with other networks, and so without its scores."""
    ensemble, unscored = model.ensemble.with_networks(networks), model.summary.unscored()
    return replace(model, ensemble=ensemble, summary=unscored, runs=[], answers=None)


def image_shape(model: BaseModel) -> tuple[int, ...] | None:
    return model.intake.shape if isinstance(model.intake, ImagePreprocessor) else None


def input_names(model: BaseModel) -> list[str]:
    """A name for each value that the first layer receives. Pixels have none."""
    if image_shape(model):
        return []
    encoding, names = table_preprocessor(model.intake).encoding, []
    for step in encoding.steps:
        column = encoding.columns[step.column]
        if step.is_embedded:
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


def output_names(model: BaseModel) -> list[str]:
    return [str(name) for name in model.target.output_names]
