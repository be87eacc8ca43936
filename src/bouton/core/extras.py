"""Say how to install an extra that is missing."""

import sys
from importlib.metadata import requires
from importlib.util import find_spec

from bouton.core import shell
from bouton.core.errors import InputError


def require_extra(extra: str, job: str, *modules: str) -> None:
    if absent := [name for name in modules if not find_spec(name)]:
        raise InputError(f"{job} needs {' and '.join(absent)}. Run: {_install_command(extra)}")


def _install_command(extra: str) -> str:
    """It names the libraries and this Python, so it works however bouton was installed."""
    lines = (line.partition(";") for line in requires("bouton") or ())
    libraries = [library for library, _, marker in lines if extra in marker]
    if find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install", *libraries]
    else:  # uv makes environments without pip.
        words = ["uv", "pip", "install", "--python", sys.executable, *libraries]
    return shell.join(words)
