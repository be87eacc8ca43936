"""Say each thing once about a table that is read in batches, with counts over all of it."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Self

_MOST_KINDS = 50
Say = Callable[[str], None]


class Counting(str):
    """A message whose amount can be added to that of another on the same topic."""

    topic: Hashable
    amount: Any
    word: Callable[[Any], str]

    @classmethod
    def of(cls, topic: Hashable, amount: Any, word: Callable[[Any], str]) -> Self:
        message = cls(word(amount))
        message.topic, message.amount, message.word = topic, amount, word
        return message

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


@dataclass
class Tally:
    _held: dict[Hashable, tuple[Say, str]] = field(default_factory=dict)
    _recurring: set[Hashable] = field(default_factory=set)

    def add(self, say: Say, message: str) -> None:
        if isinstance(message, Counting):
            if isinstance(earlier := self._held.get(message.topic, (say, ""))[1], Counting):
                message = Counting.of(earlier.topic, earlier.amount + message.amount, earlier.word)
            self._held[message.topic] = say, message
        elif (kind := re.sub(r"\d[\d, ]*", "", message)) in self._held:
            if message != self._held[kind][1]:
                self._recurring.add(kind)
        elif len(self._held) < _MOST_KINDS:
            self._held[kind] = say, message

    def forget_counts(self) -> None:
        self._held = {
            k: held for k, held in self._held.items() if not isinstance(held[1], Counting)
        }

    def forget_those_of(self, other: Self) -> None:
        self._held = {k: held for k, held in self._held.items() if other._held.get(k) != held}

    def say(self) -> None:
        for kind, (say, message) in self._held.items():
            say(message + " The like comes again further on." * (kind in self._recurring))
