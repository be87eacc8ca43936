"""Write a whole model as an ONNX graph, with a contract that says how to call it."""

import sys

from bouton.core.extras import require_extra
from bouton.export.records import Exported
from bouton.files.atomic import PathLike


def to_onnx(model: object, path: PathLike, coverage: float | None = None) -> Exported:
    """Write the graph and its contract, once ONNX Runtime has given the model's own answers."""
    # ONNX Runtime's builds for a new Python come late.
    job = "Export" if sys.version_info < (3, 15) else "Export, for which Python may be too new,"
    require_extra("onnx", job, "onnx", "onnxruntime")
    from bouton.export.writing import write_onnx

    return write_onnx(model, path, coverage)
