"""The options of `route` that name columns, and those that belong to single methods."""

from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from bouton.core.checks import not_negative, one_of, whole
from bouton.core.errors import InputError
from bouton.search.options import RULES, OptionRule, fraction

METHODS = ("auto", "nearest", "climb", "anneal", "genetic", "swarm")
MOVES = ("swap", "reverse", "shift", "mixed")
# A name, or a row counted from 0.
Place: TypeAlias = str | int


@dataclass(frozen=True)
class ColumnOptions:
    """Which column is which, where the names do not tell."""

    x: str | None = None
    """The column of x coordinates."""
    y: str | None = None
    """The column of y coordinates."""
    z: str | None = None
    """A column of heights, for distances in three dimensions."""
    latitude: str | None = None
    """The column of latitudes, in degrees."""
    longitude: str | None = None
    """The column of longitudes, in degrees."""
    name: str | None = None
    """The column that names the places."""
    origin: str | None = None
    """The column of the places that from-to rows leave."""
    destination: str | None = None
    """The column of the places that from-to rows reach."""
    cost: str | None = None
    """The column of costs, in a table of from-to rows that has several."""
    one_way: bool | None = None
    """Whether a cost holds only in its own direction. By default the costs tell."""

    def refuse_unused(self, found: str, *used: str) -> None:
        """Refuse the options that mean nothing for the kind of input that was `found`."""
        for name, value in vars(self).items():
            if value is not None and name not in used:
                flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
                raise InputError(f"{found}. Leave out {flag}.")


@dataclass(frozen=True)
class MethodOptions:
    """The settings of the classic methods. Each has a default that suits the problem."""

    move: str | None = None
    """For climb and anneal: swap, reverse, shift or mixed."""
    temperature: float | None = None
    """For anneal: the initial temperature, in units of distance."""
    cooling_rate: float | None = None
    """For anneal: the share of the temperature that each move takes away, such as 0.003."""
    population: int | None = None
    """For genetic and swarm: how many tours or ants."""
    generations: int | None = None
    """For genetic and swarm: how many generations."""
    tournament: int | None = None
    """For genetic: how many tours compete to be a parent."""
    elitism: int | None = None
    """For genetic: how many of the best tours survive unchanged."""
    mutation_rate: float | None = None
    """For genetic: each place's chance of being swapped."""
    evaporation: float | None = None
    """For swarm: the share of the pheromone that evaporates each generation."""
    alpha: float | None = None
    """For swarm: the exponent of the pheromone in an ant's choice."""
    beta: float | None = None
    """For swarm: the exponent of the inverse distance in an ant's choice."""


METHOD_RULES = RULES | {
    "move": OptionRule(("climb", "anneal"), partial(one_of, choices=MOVES)),
    "population": OptionRule(("genetic", "swarm"), partial(whole, least=2)),
    "evaporation": OptionRule(("swarm",), fraction),
    "alpha": OptionRule(("swarm",), partial(not_negative, below=20)),
    "beta": OptionRule(("swarm",), partial(not_negative, below=20)),
}
