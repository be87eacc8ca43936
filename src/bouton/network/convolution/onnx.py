"""Convolution and pooling as ONNX nodes, which take their channels first."""

from collections.abc import Mapping

from bouton.core.arrays import Floats32
from bouton.export.graph import Value
from bouton.network.architecture import Architecture
from bouton.network.convolution.layers import Conv, Pooling
from bouton.network.kernels.activations import ACTIVATIONS


def flat_maps(
    architecture: Architecture, parameters: Mapping[str, Floats32], images: Value
) -> Value:
    """The last maps as flat rows, before any output activation. Batch norm must be folded."""
    images = images.apply_indexed("Reshape", [0, *architecture.image])
    maps = [images.apply("Transpose", perm=[0, 3, 1, 2])]
    for number, layer in enumerate(architecture.maps, start=1):
        if isinstance(layer, Conv):
            filters = parameters[f"weights.{number}"].transpose(3, 2, 0, 1)
            moves = {"strides": [layer.stride] * 2, "pads": sorted(layer.border * 2)}
            x = maps[-1].apply("Conv", filters, parameters[f"biases.{number}"], **moves)
            if layer.residual:
                x += maps[-layer.residual]
        else:
            assert isinstance(layer, Pooling)
            window = list(layer.window(architecture.map_shapes[number - 1]))
            kind = "MaxPool" if layer.kind == "max" else "AveragePool"
            x = maps[-1].apply(kind, kernel_shape=window, strides=window)
        is_hidden = number < len(architecture.activations)
        maps.append(ACTIVATIONS[architecture.activations[number - 1]].onnx(x) if is_hidden else x)
    return maps[-1].apply("Transpose", perm=[0, 2, 3, 1]).apply("Flatten", axis=1)
