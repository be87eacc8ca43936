"""Run a graph's example rows through ONNX Runtime, and hold it to the model's own answers."""

import os

import numpy as np

from bouton.core.errors import InputError
from bouton.export.graph import Graph


def check_examples(graph: Graph, contents: bytes) -> None:
    # Unless told before it loads, ONNX Runtime reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(contents, options, ["CPUExecutionProvider"])
    answers = session.run(None, {port.name: port.examples for port in graph.inputs})
    for port, found in zip(graph.outputs, answers, strict=True):
        expected, tolerance = port.examples, port.facts.get("tolerance")
        agrees = np.abs(found - expected) <= tolerance if tolerance else found == expected
        if not agrees.all():
            place = tuple(np.argwhere(~agrees)[0])
            raise InputError(
                f"Nothing was written, as the export failed its check: for example row "
                f"{place[0] + 1}, ONNX Runtime {onnxruntime.__version__} gives {found[place]} as "
                f"{port.name!r} and the model gives {expected[place]}. Try another version of "
                "onnxruntime, and report this as a fault in bouton if that fails too."
            )
