"""Names for a network's parts, which count from 1 as a trace does.

`1:2` is the second neuron of layer 1, `0:1` the first input, and `0:1-1:2` the link between them.
A whole map counts as one neuron, and all the weights from it to a neuron or a filter as one link.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bouton.core.errors import InputError, counted
from bouton.network.architecture import Architecture
from bouton.network.base import BaseNetwork

_NAME = re.compile(r"(\d{1,9}):(\d{1,9})(?:->?(\d{1,9}):(\d{1,9}))?")


class NetworkPart(NamedTuple):
    """A neuron or, with a `source`, the link into it. Neurons and sources are indices from 0."""

    layer: int
    neuron: int
    source: int | None = None

    def __str__(self) -> str:
        start = "" if self.source is None else f"{self.layer - 1}:{self.source + 1}-"
        return f"{start}{self.layer}:{self.neuron + 1}"


class NamedNetwork(NamedTuple):
    """A network, and what its inputs and outputs stand for, where that is known."""

    network: BaseNetwork
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    image_shape: Sequence[int] | None = None


def find_part(name: object, architecture: Architecture) -> NetworkPart:
    if not (found := _NAME.fullmatch(str(name).replace(" ", ""))):
        raise InputError(
            f"{name!r} names no neuron or link. Write 1:2 for the second neuron of layer 1, 0:1 "
            "for the first input, and 0:1-1:2 for the link between them."
        )
    numbers, widths = [int(number) for number in found.groups() if number], architecture.widths
    for layer, neuron in zip(numbers[::2], numbers[1::2], strict=True):
        if layer >= len(widths):
            raise InputError(f"There is no {name}: the layers are 0 to {len(widths) - 1}.")
        if not 1 <= neuron <= widths[layer]:
            size = counted(widths[layer], "neuron" if layer else "input")
            raise InputError(f"There is no {name}: layer {layer} has {size}, counted from 1.")
    if len(numbers) == 2:
        return NetworkPart(numbers[0], numbers[1] - 1)
    if numbers[2] != numbers[0] + 1:
        raise InputError(f"There is no {name}: a link leads from one layer to the next.")
    if numbers[2] not in architecture.weighted_layers:
        raise InputError(f"There is no {name}: layer {numbers[2]} is a pool, which has no weights.")
    return NetworkPart(numbers[2], numbers[3] - 1, numbers[1] - 1)
