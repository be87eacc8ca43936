"""What the user asks of `inspect`, and what an inspector hands back."""

import csv
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from cyclopts import Parameter

from bouton.core.checks import positive, whole
from bouton.core.errors import InputError, counted
from bouton.core.progress import Progress
from bouton.display.page import Page

Values = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


@dataclass(frozen=True)
class Tracing:
    row: Values = None
    """The row to follow: its number in DATA, counted from 1, or without DATA its values, as in
    0.8,0.1,0.3 or area=80,district=north."""
    target: Values = None
    """The answer wanted for that row, where DATA does not give it. Adds each neuron's error
    gradient and each weight's change."""
    learning_rate: float = 0.1
    """The rate that the changes are for. The default is 0.1."""
    most: int = 12
    """How many neurons or links to list for a layer. The default is 12; --json has them all."""


@dataclass(frozen=True)
class Damaging:
    damage: bool = False
    """Score it on DATA as ever more neurons, and ever more links, are knocked out at random."""
    repeats: int = 5
    """How many random choices to try. The default is 5."""
    knock_out: tuple[str, ...] = ()
    """A neuron such as 1:2 (layer 1, neuron 2), or a link such as 0:1-1:2, to do without. May be
    repeated."""


@dataclass(frozen=True)
class Request:
    name: str
    data: str | None
    reading: dict[str, Any]
    member: int
    tracing: Tracing
    damaging: Damaging
    seed: int
    threads: int | None
    progress: Progress | None

    def __post_init__(self) -> None:
        whole("--most", self.tracing.most)
        positive("--learning-rate", self.tracing.learning_rate)
        if self.damaging.damage and self.data is None:
            raise InputError(
                f"--damage needs rows with known answers: bouton inspect {self.name} DATA --damage."
            )
        if self.tracing.target is not None and self.tracing.row is None:
            raise InputError("--target is the answer wanted for one row. Give that row with --row.")

    def row_index(self, rows: int) -> int:
        """Where --row lies in the data."""
        number = str(self.tracing.row).strip()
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
    """Values with commas between them. Quotes keep a comma inside a value."""
    return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True), [])]
