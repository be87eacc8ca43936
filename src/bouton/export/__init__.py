"""Write a whole model as an ONNX graph, with a contract that says how to call it."""

from bouton.core.extras import require_extra
from bouton.export.records import Exported
from bouton.files.writing import PathLike


def to_onnx(model: object, path: PathLike, coverage: float | None = None) -> Exported:
    """Write the graph and its contract, once ONNX Runtime has given the model's own answers."""
    require_extra("onnx", "Export", "onnx", "onnxruntime")
    from bouton.export.writing import write_onnx

    return write_onnx(model, path, coverage)
