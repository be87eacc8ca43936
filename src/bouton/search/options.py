"""The options that belong to single methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bouton.core.checks import not_negative, positive, whole
from bouton.core.errors import InputError, listed, suggestion
from bouton.search.temperature import cooling_factor

_USERS = {
    "population": ("random", "climb", "anneal", "genetic", "swarm", "cma"),
    "restarts": ("climb",),
    "step": ("climb", "cma", "auto"),
    "temperature": ("anneal",),
    "cooling_rate": ("anneal",),
    "generations": ("genetic", "swarm"),
    "tournament": ("genetic",),
    "elitism": ("genetic",),
    "mutation_rate": ("genetic",),
    "inertia": ("swarm",),
    "pull": ("swarm",),
}


@dataclass(frozen=True)
class Options:
    """docs/search.md explains each. A None takes the value that suits the problem."""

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


def options_for(method: str, given: Mapping[str, Any]) -> Options:
    for name in given:
        if name not in _USERS:
            known = [
                *_USERS,
                "evaluations",
                "seconds",
                "stop_cost",
                "patience",
                "workers",
                "vectorized",
            ]
            raise InputError(f"minimize has no option {name!r}. {suggestion(name, known)}")
    chosen = {name: value for name, value in given.items() if value is not None}
    for name in chosen:
        if method not in _USERS[name]:
            raise InputError(
                f"The method {method!r} has no use for {name}. "
                f"Leave it out, or choose from {listed(_USERS[name])}."
            )
    least = {"restarts": 0, "elitism": 0, "generations": 1, "tournament": 1}
    least["population"] = {"genetic": 2, "swarm": 2, "cma": 4}.get(method, 1)
    for name, value in chosen.items():
        if name in least:
            chosen[name] = whole(name, value, least[name])
        elif name in ("mutation_rate", "inertia"):
            chosen[name] = not_negative(name, value)
        else:
            chosen[name] = positive(name, value)
        if name in ("mutation_rate", "inertia", "step") and value > 1:
            raise InputError(f"{name} is a share, at most 1, not {value}.")
    if chosen.get("tournament", 0) > 10_000:
        raise InputError(f"tournament can be at most 10,000, not {chosen['tournament']}.")
    options = Options(**chosen)
    cooling_factor(options.cooling_rate)
    if options.population and (options.elitism or 0) >= options.population:
        raise InputError(
            f"elitism={options.elitism} leaves no room for children. "
            f"Keep it below the population, {options.population}."
        )
    return options
