"""The options of a map. Those that are left out follow from the data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.checks import one_of, positive, whole
from bouton.core.errors import InputError
from bouton.core.options import CheckedOptions, checked
from bouton.maps.grid import LATTICES, Grid
from bouton.maps.training import DecaySchedule


def _radius(option: str, value: object) -> float:
    if not 0.01 <= (radius := positive(option, value)) <= 10_000:
        raise InputError(f"{option} counts units, from 0.01 to 10,000, not {radius:g}.")
    return radius


@dataclass(frozen=True)
class MapOptions(CheckedOptions):
    shape: str | None = None
    """Rows and columns of units, such as 20x30. The default follows the data."""
    grid: str = checked("hexagonal", one_of, LATTICES)
    """The lattice: hexagonal, the default, or rectangular."""
    wrap: bool = False
    """Join opposite edges into a torus, so that no unit lies at a border."""
    clusters: int | None = checked(None, whole)
    """How many clusters to group the units into. By default, the silhouette chooses."""
    method: str = checked("batch", one_of, ("batch", "online"))
    """batch, the default, trains on all rows at once; online on one at a time."""
    start: str = checked("principal", one_of, ("principal", "random"))
    """The initialisation: principal (PCA), the default, or random rows: random."""
    epochs: int | None = checked(None, whole)
    """Passes over the rows. The default is 12, and more for few rows."""
    radius: float | None = checked(None, _radius)
    """The first neighbourhood radius, in units. The default is a quarter of the longer side."""
    final_radius: float = checked(1.0, _radius)
    """The radius at the end; 1 by default. Less fits the rows closer; more gives a smoother map."""
    learning_rate: float = checked(0.5, positive)
    """The first learning rate of online training; 0.5 by default."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wrap not in (True, False):
            raise InputError(f"wrap must be True or False, not {self.wrap!r}.")
        if self.radius is not None and self.radius < self.final_radius:
            raise InputError(
                f"The radius shrinks, so it cannot go from {self.radius:g} to "
                f"{self.final_radius:g}. Give a smaller final_radius too."
            )
        if self.learning_rate > 1:
            raise InputError(f"learning_rate is a share, at most 1, not {self.learning_rate!r}.")
        if self.shape is not None:
            Grid(*_parse_shape(self.shape), self.grid, self.wrap)

    def grid_for(self, rows: int, deviations: Floats) -> Grid:
        if self.shape is None:
            return Grid.default(rows, deviations, self.grid, bool(self.wrap))
        return Grid(*_parse_shape(self.shape), self.grid, bool(self.wrap))

    def schedule_for(self, grid: Grid) -> DecaySchedule:
        radius = self.radius or max(max(grid.shape) / 4, self.final_radius)
        return DecaySchedule(radius, self.final_radius, self.learning_rate)


def _parse_shape(shape: Any) -> tuple[int, int]:
    """From a pair of numbers, or from text as a shell gives it."""
    if isinstance(shape, str):
        if found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×,*]\s*(\d{1,9})\s*", shape):
            return int(found[1]), int(found[2])
    elif isinstance(shape, Sequence | np.ndarray) and np.array(shape, object).shape == (2,):
        return whole("Each side of shape", shape[0]), whole("Each side of shape", shape[1])
    raise InputError(f"shape must be rows and columns, such as 20x30 or (20, 30), not {shape!r}.")
