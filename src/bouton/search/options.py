"""The options that belong to single methods, and their checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from bouton.core.checks import not_negative, positive, whole
from bouton.core.errors import InputError, listed
from bouton.search.temperature import checked_cooling_rate


@dataclass(frozen=True)
class SearchOptions:
    """docs/search.md explains each. None takes the value that suits the problem."""

    population: int | None = None
    restarts: int = 0
    step: float | None = None
    temperature: float | None = None
    cooling_rate: float | None = None
    generations: int | None = None
    tournament: int | None = None
    elitism: int | None = None
    mutation_rate: float | None = None
    inertia: float = 0.6
    pull: float = 1.5


class OptionRule(NamedTuple):
    methods: tuple[str, ...]
    """The methods that take the option."""
    check: Callable[[str, Any], Any]
    """Takes the option's name and value, and returns the value."""


def fraction(option: str, value: Any) -> float:
    if not_negative(option, value) > 1:
        raise InputError(f"{option} is a share, at most 1, not {value}.")
    return float(value)


RULES = {
    "population": OptionRule(("random", "climb", "anneal", "genetic", "swarm", "cma"), whole),
    "restarts": OptionRule(("climb",), partial(whole, least=0)),
    "step": OptionRule(("climb", "cma", "auto"), lambda name, x: fraction(name, positive(name, x))),
    "temperature": OptionRule(("anneal",), positive),
    "cooling_rate": OptionRule(("anneal",), checked_cooling_rate),
    "generations": OptionRule(("genetic", "swarm"), whole),
    "tournament": OptionRule(("genetic",), whole),
    "elitism": OptionRule(("genetic",), partial(whole, least=0)),
    "mutation_rate": OptionRule(("genetic",), fraction),
    "inertia": OptionRule(("swarm",), fraction),
    "pull": OptionRule(("swarm",), positive),
}
_MIN_POPULATION = {"genetic": 2, "swarm": 2, "cma": 4}


def checked_for_method(
    method: str, given: Mapping[str, Any], rules: Mapping[str, OptionRule]
) -> dict[str, Any]:
    """The options that are not None. Each must suit the method and pass its check."""
    checked = {}
    for name, value in given.items():
        if value is None:
            continue
        if method not in rules[name].methods:
            cure = f"Leave it out, or choose from {listed(rules[name].methods)}."
            raise InputError(f"The method {method!r} has no use for {name}. {cure}")
        checked[name] = rules[name].check(name, value)
    return checked


def check_elitism(elitism: int, population: int) -> None:
    if elitism >= population:
        cure = f"Keep it below the population, {population}."
        raise InputError(f"elitism={elitism} leaves no room for children. {cure}")


def options_for(method: str, given: Mapping[str, Any]) -> SearchOptions:
    options = SearchOptions(**checked_for_method(method, given, RULES))
    if (options.tournament or 0) > 10_000:
        raise InputError(f"tournament can be at most 10,000, not {options.tournament}.")
    if options.population:
        whole("population", options.population, _MIN_POPULATION.get(method, 1))
        check_elitism(options.elitism or 0, options.population)
    return options
