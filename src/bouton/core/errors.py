"""The one error for wrong input, and words to build its message from."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """An input or option is wrong. The message names the place, the cause and the cure."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the best result so far. Left uncaught, it ends a program as Ctrl-C does."""

    def __init__(self, result: Any) -> None:
        super().__init__("the best result so far is this exception's `result`")
        self.result = result


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, and a count of the rest."""
    words = [repr(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: object, known: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_lower_case = {option.lower(): option for option in known}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    if otherwise is not None:
        return otherwise
    return f"Choose from {listed(by_lower_case.values(), most=20)}."
