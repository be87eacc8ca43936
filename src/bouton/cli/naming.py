"""The names of a command's files. Those that the user did not give never replace a file."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Self

from bouton.core.errors import InputError, Interrupted
from bouton.display.terminal import tell
from bouton.files.atomic import check_output, is_stream


class DefaultName(str):
    """A name that is free now. Another run may take it before this one saves, so `claim` it."""

    stem: str
    suffix: str
    sidecar: str
    """What is added to the name for a file that goes beside it, and that must be free too."""

    def __new__(cls, stem: str, suffix: str = "", sidecar: str = "") -> Self:
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
        free = (name for name in names if not any(map(os.path.lexists, (name, name + sidecar))))
        name = super().__new__(cls, next(free))
        name.stem, name.suffix, name.sidecar = stem, suffix, sidecar
        return name

    def claim(self, create: Callable[[Path], None]) -> str:
        """The first free name that `create` makes. That must fail where the name is taken."""
        while True:
            try:
                create(Path(name := DefaultName(self.stem, self.suffix, self.sidecar)))
                return str(name)
            except FileExistsError:
                continue
            except OSError as error:
                raise InputError(f"Cannot write {self}: {error.strerror}.") from error


def named_after(data: str, suffix: str, sidecar: str = "") -> str:
    """In the current folder: `tables/houses.csv.gz` gives `houses` and the suffix."""
    stem = Path(Path(data).name.removesuffix(".gz")).stem.lstrip("-.")
    return DefaultName(stem or "model", suffix, sidecar)


def interrupted_name(output: str, suffix: str = ".bouton") -> str:
    return DefaultName(f"{Path(output).expanduser().with_suffix('')}-interrupted", suffix)


def interrupted_output(output: str | None) -> str | None:
    """Where an interrupted search's result goes: to the output, unless that replaces a file."""
    if not output or output == "-" or is_stream(output) or not Path(output).expanduser().exists():
        return output
    plain = output.removesuffix(".gz")
    return interrupted_name(plain, Path(plain).suffix + output.removeprefix(plain))


@contextmanager
def claimed(output: str) -> Iterator[str]:
    """The name to write to. A default one is held by an empty file, which a failure removes."""
    if not isinstance(output, DefaultName):
        yield output
        return
    name = output.claim(lambda path: path.touch(exist_ok=False))
    try:
        yield name
    except BaseException:
        if not Path(name).stat().st_size:
            Path(name).unlink()
        raise


def save_as(output: str, save: Callable[[str], object]) -> str:
    """Returns the name that was written."""
    with claimed(output) as name:
        save(name)
    return name


@contextmanager
def saving_if_interrupted(output: str, what: str) -> Iterator[None]:
    """After Ctrl-C, save the result so far, under a name that replaces no finished one."""
    try:
        yield
    except Interrupted as interruption:
        unfinished = save_as(interrupted_name(output), interruption.result.save)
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
