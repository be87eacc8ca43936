"""The model file: arrays and JSON in safetensors' format, with a version and a checksum."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from bouton.core.errors import InputError
from bouton.core.pickling import PickledByName
from bouton.files.atomic import PathLike, atomic_write
from bouton.files.locks import open_with_retries
from bouton.files.streams import read_errors

FORMAT_VERSION = 2
# An array among the facts is stored with the others, and this key names it.
_ARRAY = "$array"

Arrays = Mapping[str, NDArray[Any]]


class Saved(NamedTuple):
    """The saved form of an object: its kind, JSON and arrays."""

    kind: str
    facts: Mapping[str, Any]
    arrays: Arrays


class Savable(PickledByName, ABC):
    @abstractmethod
    def to_saved(self) -> Saved: ...

    def save(self, path: PathLike) -> None:
        """Write it to a file, whole or not at all, for `bouton.load`."""
        write_model_file(path, self.to_saved())


def nest(name: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """A component's arrays, with its name as a prefix to their keys."""
    return {f"{name}/{key}": array for key, array in arrays.items()}


def unnest(name: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    prefix = f"{name}/"
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}


def _checksum(contents: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(contents.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def write_model_file(path: PathLike, saved: Saved) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}

    def set_aside(array: object) -> dict[str, str]:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"A model file cannot hold a {type(array).__name__}.")
        arrays[name := f"facts/{len(arrays)}"] = np.ascontiguousarray(array)
        return {_ARRAY: name}

    contents = json.dumps({"kind": saved.kind, "facts": saved.facts}, default=set_aside)
    metadata = {
        "format": "bouton",
        "version": str(FORMAT_VERSION),
        "sha256": _checksum(contents, arrays),
        "contents": contents,
    }
    with atomic_write(path) as stream:
        stream.write(safetensors.numpy.save(arrays, metadata))


def read_model_file(path: PathLike) -> Saved:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        # Python opens it first, since safetensors would not wait for a lock.
        with (
            read_errors(path),
            open_with_retries(file),
            safetensors.safe_open(file, framework="numpy") as opened,
        ):
            metadata = opened.metadata() or {}
            _check_format(path, metadata)
            arrays = {name: opened.get_tensor(name) for name in opened.offset_keys()}
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a bouton model, or it is cut short or damaged. Give the file that "
            "training wrote; in a command, it comes before the data."
        ) from error
    if metadata.get("sha256") != _checksum(metadata.get("contents", ""), arrays):
        raise InputError(
            f"{path} was damaged or altered after it was saved: its checksum is wrong."
        )
    contents = json.loads(
        metadata["contents"], object_hook=lambda own: arrays.pop(str(own.get(_ARRAY)), own)
    )
    return Saved(contents["kind"], contents["facts"], arrays)


def _check_format(path: PathLike, metadata: Mapping[str, str]) -> None:
    version = metadata.get("version", "")
    if metadata.get("format") != "bouton" or not version.isdecimal() or not int(version):
        raise InputError(f"{path} is not a bouton model, or it is damaged.")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this bouton reads up to {FORMAT_VERSION}. "
            "Install a newer bouton."
        )
