"""Serialise a graph, and run or check it in ONNX Runtime. This needs the extra `onnx`."""

import os
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bouton.core.errors import InputError
from bouton.export.graph import Graph, Node, Port

# Old enough for most runtimes in service, and new enough for all that the graphs need.
OPSETS, IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8


def serialize(graph: Graph) -> bytes:
    nodes = list(map(_node, graph.nodes))
    inputs, outputs = (list(map(_declaration, ports)) for ports in (graph.inputs, graph.outputs))
    used = {name for node in graph.nodes for name in node.inputs}  # Runtimes warn of the others.
    constants = [numpy_helper.from_array(a, n) for n, a in graph.constants.items() if n in used]
    domains = sorted({node.domain for node in nodes})
    contents: bytes = helper.make_model(
        helper.make_graph(nodes, "bouton", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in domains],
        ir_version=IR_VERSION,
        producer_name="bouton",
        producer_version=version("bouton"),
    ).SerializeToString()
    onnx.checker.check_model(contents, full_check=True)
    return contents


def _node(node: Node) -> onnx.NodeProto:
    attributes = dict(node.attributes)
    made = helper.make_node(
        node.op, node.inputs, [node.output], domain=attributes.pop("domain", None)
    )
    made.attribute.extend(_attribute(name, attributes[name]) for name in sorted(attributes))
    return made


def _attribute(name: str, value: Any) -> onnx.AttributeProto:
    if isinstance(value, np.ndarray):
        # ONNX's helper would check each of a forest's million numbers in Python.
        field = {"i": "ints", "f": "floats", "S": "strings"}[value.dtype.kind]
        return onnx.AttributeProto(name=name, type=field.upper(), **{field: value.tolist()})
    is_type = isinstance(value, np.dtype)
    return helper.make_attribute(name, helper.np_dtype_to_tensor_dtype(value) if is_type else value)


def _declaration(port: Port) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(port.examples.dtype)
    return helper.make_tensor_value_info(port.name, kind, port.shape, port.facts["meaning"])


def open_session(contents: bytes) -> Any:
    """It has no threads of its own, so it survives a fork. Several threads may run it at once."""
    # Unless told before it loads, ONNX Runtime reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(contents, options, ["CPUExecutionProvider"])


def check_examples(graph: Graph, contents: bytes) -> None:
    """The runtime must give the model's own predictions for the example rows."""
    results = open_session(contents).run(None, {port.name: port.examples for port in graph.inputs})
    for port, found in zip(graph.outputs, results, strict=True):
        expected, tolerance = port.examples, port.facts.get("tolerance")
        agrees = np.abs(found - expected) <= tolerance if tolerance else found == expected
        if not agrees.all():
            import onnxruntime

            place = tuple(np.argwhere(~agrees)[0])
            raise InputError(
                f"Nothing was written, as the export failed its check: for example row "
                f"{place[0] + 1}, ONNX Runtime {onnxruntime.__version__} gives {found[place]} as "
                f"{port.name!r} and the model gives {expected[place]}. Try another version of "
                "onnxruntime, and report this as a fault in bouton if that fails too."
            )
