"""The `bouton train` command that repeats a tuned model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bouton.core import shell


def train_command(data: Any, targets: Sequence[str], options: Mapping[str, Any]) -> str | None:
    """None where the data or an option is an object that only Python can pass."""
    is_plain = (isinstance(value, str | int | float | tuple) for value in options.values())
    if not (isinstance(data, str | os.PathLike) and all(is_plain)) or "labels" in options:
        return None
    flags = as_flags({"target": tuple(targets), **options})
    return shell.join(["bouton", "train", str(data), *flags])


def as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        flag = name.replace("_", "-")
        if isinstance(given, bool):
            yield f"--{'no-' * (not given)}{flag}"
            continue
        for value in map(str, given if isinstance(given, tuple) else [given]):
            yield from [f"--{flag}={value}"] if value.startswith("-") else [f"--{flag}", value]


def python_call(targets: Sequence[str], options: Mapping[str, Any]) -> str:
    """The same in Python, with an ellipsis for any array."""
    keywords = "".join(
        f", {name}={repr(value) if isinstance(value, str | int | float | tuple | dict) else '...'}"
        for name, value in options.items()
    )
    target = "" if "labels" in options else f", {targets[0] if len(targets) == 1 else targets!r}"
    return f"bouton.train(data{target}{keywords})"
