"""Outside judges that many tests share: ONNX Runtime, and the pickle protocol."""

import pickle
import pickletools

import numpy as np
import pytest

RESTORE = {"bouton.core.pickling restore"}


def run_onnx(graph, value, feeds=None):
    """What ONNX Runtime makes of a value of the graph, by default for the graph's examples."""
    onnxruntime = pytest.importorskip("onnxruntime")
    from onnx import helper, load_from_string

    from bouton.export.runtime import serialize

    value = value.apply("Identity")  # A graph needs a node.
    model = load_from_string(serialize(graph))
    model.graph.output.append(helper.make_empty_tensor_value_info(value.name))
    feeds = feeds or {port.name: port.examples for port in graph.inputs}
    return onnxruntime.InferenceSession(model.SerializeToString()).run([value.name], feeds)[0]


def utf8(texts):
    """Texts as a graph takes them."""
    padded = np.array([text.encode() for text in texts])
    return padded.view(np.uint8).reshape(len(padded), -1)


def pickled_names(value):
    """The globals of bouton and of Polars, whose classes move too, that its pickle names."""
    operations = pickletools.genops(pickle.dumps(value, protocol=3))
    names = {name for operation, name, _ in operations if operation.name == "GLOBAL"}
    return {name for name in names if name.startswith(("bouton", "polars"))}
