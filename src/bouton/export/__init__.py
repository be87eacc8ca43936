"""Write a whole model as an ONNX graph, with a contract that says how to call it."""

from importlib.util import find_spec

from bouton.core.errors import InputError
from bouton.export.records import Exported
from bouton.files.writing import PathLike


def to_onnx(model: object, path: PathLike, coverage: float | None = None) -> Exported:
    """Write the graph and its contract, once ONNX Runtime has given the model's own answers."""
    if absent := [name for name in ("onnx", "onnxruntime") if not find_spec(name)]:
        raise InputError(
            f'Export needs {" and ".join(absent)}. In bouton\'s folder, run: pip install ".[onnx]"'
        )
    from bouton.export.writing import write_onnx

    return write_onnx(model, path, coverage)
