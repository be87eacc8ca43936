"""What a user can ask of an explanation."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bouton.core.checks import one_of
from bouton.core.options import CheckedOptions, checked


class Effort(NamedTuple):
    exact: int
    """Up to this many columns, every coalition is evaluated."""
    walks: int
    """Beyond, the walks through the columns and back, over the whole background."""
    least_walks: int
    """The fewest for each of its rows."""


EFFORTS = {"low": Effort(3, 32, 1), "medium": Effort(10, 64, 2), "high": Effort(13, 512, 8)}


@dataclass(frozen=True)
class ExplainOptions(CheckedOptions):
    of: Any = None
    """The class or target. By default the positive class, the predicted one or the first target."""
    background: Any = None
    """The rows to compare with. By default, synthetic ones."""
    effort: str | None = checked(None, one_of, EFFORTS)
