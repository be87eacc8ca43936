"""Keep compiled kernels between runs, in the user's cache folder.

Numba's own cache goes stale when a function called from another file changes, and needs a
writable install. Here the folder's name is a hash of everything that shapes the machine code.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name, parse_assembly, parse_bitcode
from numba.core import caching, serialize
from platformdirs import user_cache_path

from bouton.compute.background import QUEUE
from bouton.compute.processor import FEATURES
from bouton.core.notices import notify


def cache_home() -> Path:
    return Path(os.environ.get("BOUTON_CACHE_DIR") or user_cache_path("bouton"))


def processor_name() -> str:
    return str(numba.config.CPU_NAME or get_host_cpu_name())


def is_writable() -> bool:
    try:
        _Locator(Path(__file__).parent).ensure_cache_path()
    except OSError:
        return False
    return True


def hashed_sources(folder: Path) -> list[Path]:
    """The files of `folder`, of compute/, and of every kernels/ folder that those name."""
    package = Path(__file__).parents[1]
    folders, sources = [package / "compute", folder], list[Path]()
    for reached in folders:
        for source in sorted(reached.glob("*.py")):
            sources.append(source)
            for name in re.findall(r"bouton\.([\w.]+?\.kernels)", source.read_text("utf-8")):
                if (other := package.joinpath(*name.split("."))) not in folders:
                    folders.append(other)
    return sources


@cache
def _fingerprint(folder: Path) -> str:
    """A hash of the compiler's settings and of all code that a kernel in `folder` can reach."""
    compiler = sys.version, numba.__version__, processor_name(), FEATURES, numba.config.BOUNDSCHECK
    code = b"".join(source.read_bytes() for source in hashed_sources(folder))
    return hashlib.sha256(repr(compiler).encode() + code).hexdigest()[:20]


@cache
def _announce_compiling() -> None:
    notify("Compiling for this processor. That takes some seconds, and is needed only once.")


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get_cache_path(self) -> str:
        return str(cache_home() / _fingerprint(self._folder))

    def get_source_stamp(self) -> str:
        return _fingerprint(self._folder)

    def get_disambiguator(self) -> str:
        return "kernel"

    @classmethod
    def from_function(cls, function: object, file: str) -> "_Locator":
        return cls(Path(file).parent)


class _Store(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)

    def reduce(self, compiled: Any) -> Any:
        # Beside the machine code Numba keeps bitcode, for compiled callers. A kernel has none, and
        # parsing it is most of the time and memory that loading takes. Only its names are needed.
        (name, kind, (machine_code, bitcode)), *rest = super().reduce(compiled)
        whole = parse_bitcode(bitcode)
        defined = (v for v in (*whole.functions, *whole.global_variables) if not v.is_declaration)
        names = parse_assembly("".join(f'@"{v.name}" = global i8 0\n' for v in defined if v.name))
        return (name, kind, (machine_code, names.as_bitcode())), *rest


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Damaged machine code may well load, and then crash or give wrong numbers.

    The checksum covers the key, since a damaged or raced index can name another signature's file.
    """

    def save(self, key: Any, data: Any) -> None:
        payload = serialize.dumps(data)
        super().save(key, (_checksum(key, payload), payload))

    def load(self, key: Any) -> Any:
        checksum, payload = super().load(key) or (None, b"")
        return pickle.loads(payload) if checksum == _checksum(key, payload) else None


def _checksum(key: Any, payload: bytes) -> bytes:
    return hashlib.sha256(repr(key).encode() + payload).digest()


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache whose failures cost a compile, and nothing more."""

    _impl_class = _Store

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)
        self.name = f"{function.__module__}:{function.__name__}"

    def is_empty(self) -> bool:
        return not os.path.exists(self._cache_file._index_path)  # noqa: PTH110

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (compiled := self._load(signature, context)) is None:
            _announce_compiling()
            QUEUE.claim(self.name)
            return self._load(signature, context)
        return compiled

    def _load(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports all that a compile would need, SciPy among it: a
            # quarter of a second and 45 MB. Kernels that do not allocate need none.
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            _announce_unwritable()


@cache
def _announce_unwritable() -> None:
    notify(
        "Compiled code cannot be kept in {folder}, so each run compiles it again. "
        "Set BOUTON_CACHE_DIR to a folder that you can write to.",
        folder=cache_home(),
    )
