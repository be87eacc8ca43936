"""How a route's search stands at one moment."""

from dataclasses import dataclass

from bouton.core.arrays import Ints


@dataclass(frozen=True)
class RouteStep:
    """What a callback sees. Orders are of the input's rows, as a route's is."""

    order: Ints
    """The best route so far."""
    length: float
    bound: float
    iterations: int
    trying: list[Ints]
    """The classic methods' current route, or some of their population."""
    temperature: float | None
