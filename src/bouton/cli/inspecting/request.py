"""What the user asks of `inspect`, and what an inspector returns."""

import csv
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from cyclopts import Parameter

from bouton.core.checks import positive, whole
from bouton.core.errors import InputError, counted
from bouton.core.progress import Progress
from bouton.display.page import Page
from bouton.display.terminal import command_line

Values = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


@dataclass(frozen=True)
class TraceFlags:
    row: Values = None
    """The row to follow: its number in DATA, counted from 1, or without DATA its values, as in
    0.8,0.1,0.3 or area=80,district=north."""
    target: Values = None
    """The target for that row, where DATA does not give it. Adds each neuron's error
    gradient and each weight's change."""
    learning_rate: float = 0.1
    """The rate that the changes are for. The default is 0.1."""
    most: int = 12
    """How many neurons or links to list for a layer. The default is 12; --json has them all."""


@dataclass(frozen=True)
class DamageFlags:
    damage: bool = False
    """An ablation test: score it on DATA as neurons, and links, are knocked out at random."""
    repeats: int = 5
    """How many random orders to try. The default is 5."""
    knock_out: tuple[str, ...] = ()
    """A neuron such as 1:2 (layer 1, neuron 2), or a link such as 0:1-1:2, to do without. May be
    repeated."""


@dataclass(frozen=True)
class Request:
    name: str
    data: str | None
    reading: dict[str, Any]
    member: int
    trace: TraceFlags
    damage: DamageFlags
    seed: int
    threads: int | None
    progress: Progress | None

    def __post_init__(self) -> None:
        whole("--most", self.trace.most)
        positive("--learning-rate", self.trace.learning_rate)
        if self.damage.damage and self.data is None:
            command = command_line("inspect", self.name, "DATA", "--damage")
            raise InputError(f"--damage needs rows with known targets: {command}")
        if self.trace.target is not None and self.trace.row is None:
            raise InputError("--target belongs to one row. Give that row with --row.")

    def row_index(self, rows: int) -> int:
        """Where --row lies in the data."""
        number = str(self.trace.row).strip()
        if not (number.isdecimal() and len(number) < 19 and 1 <= int(number) <= rows):
            raise InputError(
                f"With DATA, --row is a row's number, and {self.data} has {counted(rows, 'row')}: "
                f"give 1 to {rows}, not {number!r}."
            )
        return int(number) - 1


class Findings(NamedTuple):
    page: Page
    """For the terminal and the report."""
    facts: dict[str, Any]
    """For --json."""


def cells(line: str) -> list[str]:
    """Comma-separated values. Quotes keep a comma inside a value."""
    return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True), [])]
