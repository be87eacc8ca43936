"""IDX, the format of MNIST: a type, the length of each axis, then big-endian numbers."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.files.streams import open_decompressed, peek, read_errors

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MAX_AXES = 4


def _axes(start: bytes) -> int:
    is_idx = len(start) == 4 and start[:2] == b"\0\0" and start[2] in _TYPES
    return start[3] if is_idx and start[3] <= _MAX_AXES else 0


def idx_axes(path: Path) -> int:
    """How many axes an IDX file has, and 0 for anything else."""
    return _axes(peek(path, 4) or b"")


def read_idx(path: Path) -> NDArray[Any]:
    with read_errors(path), open_decompressed(path) as stream:
        start = stream.read(4)
        if not (axes := _axes(start)):
            raise InputError(f"{path} is not an IDX file, plain or gzipped.")
        if len(header := stream.read(4 * axes)) < 4 * axes:
            raise InputError(f"{path} is cut short in its header. Copy it again.")
        shape, dtype = np.frombuffer(header, ">u4").tolist(), np.dtype(_TYPES[start[2]])
        size, lengths = math.prod(shape) * dtype.itemsize, " × ".join(map(str, shape))
        require_memory(size, f"{path}, whose header gives {lengths} values,", "Use a part.")
        data = stream.read(size)
        if len(data) < size or stream.read(1):
            raise InputError(
                f"{path} is {'shorter' if len(data) < size else 'longer'} than the {lengths} "
                "values that its header gives. Copy it again."
            )
    return np.frombuffer(data, dtype).reshape(shape)


def labels_beside(images: Path) -> Path | None:
    """The file of labels that goes with these images, by the names that MNIST made usual."""
    name = re.sub(r"idx\d", "idx1", images.name.replace("images", "labels")).removesuffix(".gz")
    candidates = (images.with_name(name + ending) for ending in ("", ".gz"))
    return next((path for path in candidates if idx_axes(path) == 1), None)
