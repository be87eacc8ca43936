"""The networks inside a model, and what their inputs and outputs stand for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bouton.core.checks import whole
from bouton.core.errors import InputError, counted
from bouton.model.base import BaseModel
from bouton.network.inspection.names import NamedNetwork
from bouton.network.network import Network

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
    intake = subject.intake
    return NamedNetwork(network, intake.input_names(), output_names(subject), intake.image_shape)


def with_members(model: AnyModel, networks: Sequence[Network]) -> AnyModel:
    """A copy of the model with other networks, and so without its scores."""
    ensemble, unscored = model.ensemble.with_networks(networks), model.summary.unscored()
    return replace(model, ensemble=ensemble, summary=unscored, runs=[], answers=None)


def output_names(model: BaseModel) -> list[str]:
    return [str(name) for name in model.target.output_names]
