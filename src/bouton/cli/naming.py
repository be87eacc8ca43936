"""The names of a command's files. Those that the user did not give never replace a file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from bouton.core.errors import InputError, Interrupted
from bouton.display.terminal import tell
from bouton.files.atomic import check_output, is_stream


def free_name(stem: str, suffix: str = "") -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def named_after(data: str, suffix: str) -> str:
    """In the current folder: `tables/houses.csv.gz` gives `houses` and the suffix."""
    stem = Path(Path(data).name.removesuffix(".gz")).stem.lstrip("-.")
    return free_name(stem or "model", suffix)


def interrupted_name(output: str) -> str:
    return free_name(f"{Path(output).with_suffix('')}-interrupted", ".bouton")


@contextmanager
def saving_if_interrupted(output: str, what: str) -> Iterator[None]:
    """After Ctrl-C, save the result so far, under a name that replaces no finished one."""
    try:
        yield
    except Interrupted as interruption:
        unfinished = interrupted_name(output)
        interruption.result.save(unfinished)
        tell(f"Interrupted. The {what} so far is in {unfinished}.")
        raise


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[object]) -> None:
    """Refuse, before the work, files that cannot be written or that would replace each other."""
    places = set()
    for path in filter(None, outputs):
        check_output(path, inputs)
        # Windows and macOS do not tell names apart by case.
        place = os.path.realpath(Path(path).expanduser()).casefold()
        if place in places and not is_stream(path):
            raise InputError(f"Two outputs are both named {path}. Give each a name of its own.")
        places.add(place)
