"""Check a caller's arrays against a network. Kernels trust whatever passes here."""

from collections.abc import Iterable, Sequence, Sized
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bouton.compute.memory import address, all_finite, as_contiguous
from bouton.core.arrays import Floats32
from bouton.core.checks import one_of
from bouton.core.errors import InputError, counted, listed
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import warn
from bouton.network.architecture import Architecture
from bouton.network.convolution.folding import neutral_normalization
from bouton.network.convolution.layers import MapLayer, Pooling, map_shapes
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.embeddings import are_positions
from bouton.network.kernels.losses import LOSSES
from bouton.network.sources import Block

Sizes = Sequence[int | tuple[int, ...] | MapLayer]


def _floats(name: str, values: Any) -> Floats32:
    try:
        with np.errstate(over="ignore"):
            return as_contiguous(with_nan_for_masked(values))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be numbers, in rows of one length ({error}). For a table with text, "
            "use bouton.train."
        ) from error


def not_finite(name: str, array: Floats32) -> InputError:
    place = np.argwhere(~np.isfinite(array))[0].tolist()
    return InputError(
        f"{name}{place} is {array[tuple(place)]} as a float32. A network needs finite numbers; "
        "bouton.train takes missing cells."
    )


def finite_floats(name: str, values: Any) -> Floats32:
    array = _floats(name, values)
    if not all_finite(address(array), array.size):
        raise not_finite(name, array)
    return array


def checked_architecture(
    sizes: Sizes, activation: str | Sequence[str], output: str
) -> Architecture:
    if not isinstance(sizes, Sized):
        raise InputError(f"sizes must be a list, such as [2, 3, 1], not {sizes!r}.")
    layers: list[Any] = list(sizes)
    maps = tuple(takewhile(lambda layer: isinstance(layer, MapLayer), layers[1:]))
    has_image = bool(layers) and isinstance(layers[0], tuple | list)
    if sum(isinstance(layer, MapLayer) for layer in layers) > len(maps) * has_image:
        raise InputError(
            "Conv and Pool come after the image's shape and before the dense layers, as in "
            f"[(28, 28, 1), Conv(32), Pool(2), 128, 10], not {layers}."
        )
    shapes = map_shapes(layers[0], maps) if has_image else ()
    layers[: len(shapes)] = [shape.size for shape in shapes]
    pools = [index for index, layer in enumerate(maps) if isinstance(layer, Pooling)]
    pools = [index for index in pools if index < len(layers) - 2]
    count = len(layers) - 2 - len(pools)
    is_one = isinstance(activation, str) or not isinstance(activation, Iterable)
    hidden = [activation] * count if is_one else list(activation)
    if pools and len(hidden) != count:
        raise InputError(
            f"Give one activation, or {count}: one for each hidden layer but the pools."
        )
    for index in pools:
        hidden.insert(index, "linear")
    image = tuple(shapes[0]) if shapes else ()
    names = tuple(checked_activation("An activation", name) for name in (*hidden, output))
    return Architecture(tuple(layers), names, image=image, maps=maps)


def checked_layers(
    weights: Sequence[ArrayLike], thresholds: Sequence[ArrayLike] | None, are_dense: bool
) -> list[tuple[Floats32, Floats32]]:
    """Each layer's weights and thresholds, for a network that is set by hand."""
    if not (isinstance(weights, Sized) and isinstance(thresholds, Sized | None)):
        raise InputError("Give lists: weights[layer][input][neuron] and thresholds[layer][neuron].")
    if thresholds is not None and len(thresholds) != len(weights):
        given = f"{counted(len(weights), 'layer')} of weights but {len(thresholds)} of thresholds"
        raise InputError(f"There {'is' if len(weights) == 1 else 'are'} {given}.")
    layers = list[tuple[Floats32, Floats32]]()
    for layer, values in enumerate(weights):
        matrix = finite_floats(f"weights[{layer}]", values)
        inputs = len(layers[-1][1]) if layers else "inputs"
        if are_dense and (matrix.ndim != 2 or inputs not in ("inputs", len(matrix))):
            hint = " For filters, give the network's sizes too." * (matrix.ndim == 4)
            raise InputError(
                f"weights[{layer}] needs a row for each input and a column for each neuron: the "
                f"shape ({inputs}, neurons), not {matrix.shape}.{hint}"
            )
        own = np.zeros(matrix.shape[-1]) if thresholds is None else thresholds[layer]
        checked = finite_floats(f"thresholds[{layer}]", own)
        if checked.shape != matrix.shape[-1:]:
            neurons = counted(matrix.shape[-1], "neuron")
            raise InputError(
                f"weights[{layer}] has {neurons}, but thresholds[{layer}] has {checked.size}."
            )
        layers.append((matrix, checked))
    return layers


def checked_parameters(
    architecture: Architecture, layers: Sequence[tuple[Floats32, Floats32]]
) -> dict[str, Floats32]:
    needed = [architecture.shapes[f"weights.{number}"] for number in architecture.weighted_layers]
    if (given := [weights.shape for weights, _ in layers]) != needed:
        raise InputError(f"A network of these sizes needs weights of shapes {needed}, not {given}.")
    parameters = neutral_normalization(architecture)
    for number, (weights, thresholds) in zip(architecture.weighted_layers, layers, strict=True):
        parameters |= {f"weights.{number}": weights, f"biases.{number}": 0 - thresholds}
    return parameters


def require_no_labels(x: Any) -> None:
    """NumPy would make quantities of a frame's categories and dates."""
    if not hasattr(x, "columns"):
        return
    import narwhals as nw

    frame = nw.from_native(x, eager_only=True, pass_through=True)
    for name, dtype in frame.schema.items() if isinstance(frame, nw.DataFrame) else ():
        if dtype in (nw.Categorical, nw.Enum, nw.Date, nw.Datetime):
            raise InputError(
                f"Column {name!r} of x is {dtype}, and a bare network takes only numbers. Encode "
                "it, or use bouton.train."
            )


def _image_shapes(image: tuple[int, ...]) -> list[tuple[int, ...]]:
    """A lone channel needs no axis."""
    return [image, image[:2]] if image[2:] == (1,) else [image] * bool(image)


def is_one_row(architecture: Architecture, shape: tuple[int, ...]) -> bool:
    """Whether inputs of this shape have no axis of rows."""
    return len(shape) < 2 or shape in _image_shapes(architecture.image)


def checked_inputs(architecture: Architecture, x: ArrayLike, finite: bool = True) -> Floats32:
    """One row or many, made flat. For a network of one input, a flat list is many.

    With `finite` False, the caller checks for NaN and infinity itself.
    """
    require_no_labels(x)
    inputs, width = (finite_floats if finite else _floats)("x", x), architecture.sizes[0]
    are_images = {inputs.shape, inputs.shape[1:]} & {*_image_shapes(architecture.image)}
    if are_images or (inputs.ndim == 1 and (len(inputs) == width or width == 1)):
        inputs = inputs.reshape(-1, width)
    if inputs.ndim != 2 or inputs.shape[1] != width:
        row = ", ".join(map(str, architecture.image or [width]))
        raise InputError(
            f"The network has {counted(width, 'input')}, so x needs the shape (rows, {row}), "
            f"not {inputs.shape}."
        )
    if architecture.embeddings and not are_positions(inputs, architecture.embedding_ends):
        raise InputError("A position in x lies outside its embedding table.")
    return inputs


def _checked_targets(architecture: Architecture, y: ArrayLike, rows: int) -> Floats32:
    targets, outputs, kind = finite_floats("y", y), architecture.sizes[-1], architecture.output
    if kind == "softmax" and targets.shape in ((rows,), (rows, 1)):
        targets = targets.reshape(rows)
        wrong = (targets != np.floor(targets)) | (targets < 0) | (targets >= outputs)
        if wrong.any():
            raise InputError(
                f"y[{wrong.argmax()}] is {targets[wrong.argmax()]:g}, but a softmax of {outputs} "
                f"outputs takes class indices from 0 to {outputs - 1}."
            )
        return targets
    are_maps = targets.shape in [(rows, *own) for own in _image_shapes(architecture.output_shape)]
    if are_maps or (targets.ndim == 1 and targets.size == rows * outputs and 1 in (rows, outputs)):
        targets = targets.reshape(rows, outputs)
    if targets.shape != (rows, outputs):
        raise InputError(
            f"x has {counted(rows, 'row')} and the network {counted(outputs, 'output')}, so y "
            f"needs the shape {(rows, *architecture.output_shape)}, not {targets.shape}."
        )
    low, high = ACTIVATIONS[kind].bounds or (-np.inf, np.inf)
    if ACTIVATIONS[kind].is_threshold and not np.isin(targets, (low, high)).all():
        raise InputError(f"A {kind} neuron outputs {low} or {high}, so y may hold only those.")
    if targets.min() < low or targets.max() > high:
        raise InputError(
            f"A {kind} output lies between {low} and {high}, but y runs from {targets.min():g} to "
            f'{targets.max():g}. Scale y, or use output="linear".'
        )
    if kind == "softmax" and not np.allclose(targets.sum(axis=1), 1, atol=1e-3):
        raise InputError("For a softmax, y holds class indices, or rows that each sum to 1.")
    return targets


def checked_weights(weights: ArrayLike, rows: int) -> Floats32:
    """Row weights, scaled to a mean of 1 so that they do not change the learning rate."""
    array = finite_floats("sample_weight", weights)
    if array.shape != (rows,):
        raise InputError(f"sample_weight needs the shape ({rows},), not {array.shape}.")
    if array.min() < 0 or array.max() == 0:
        raise InputError("A sample weight must not be negative, nor may all weights be zero.")
    return as_contiguous(array / array.mean(dtype=np.float64))


def checked_rows(
    architecture: Architecture,
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    loss: str | None = None,
) -> Block:
    inputs = checked_inputs(architecture, x)
    if not len(inputs):
        raise InputError("x has no rows.")
    targets = _checked_targets(architecture, y, len(inputs))
    if loss and targets.min() < (least := LOSSES[loss].least_target):
        needed = "above 0" if least else "of 0 or more"
        raise InputError(f"The {loss} loss needs targets {needed}, but y holds {targets.min():g}.")
    weights = None if weights is None else checked_weights(weights, len(inputs))
    return Block(inputs, targets, weights)


def checked_activation(option: str, name: object) -> str:
    if callable(name):
        raise InputError(
            f"{option} is a name, not a function: {listed(ACTIVATIONS)}. They are compiled, so to "
            "add one, write its output and slope as a row of ACTIVATIONS in bouton's "
            "network/kernels/activations.py. docs/course/backpropagation.md builds a network in "
            "plain NumPy, where any function will do."
        )
    return one_of(option, name, ACTIVATIONS)


def warn_if_too_few_to_normalize(batch_size: int | str | None, least: int = 4) -> None:
    """The statistics of a few images are far from the running ones, which predictions use."""
    if isinstance(batch_size, int) and batch_size < least:
        warn(
            "Batch normalisation needs batches of {least} images or more. With {size}, the network "
            "predicts worse than it trains. Raise the batch size.",
            least=least,
            size=batch_size,
        )
