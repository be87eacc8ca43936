"""Things that the user should know, which do not stop the work.

A notice says what was done, and goes to the logger `bouton`. A warning says that a result may
mislead, and is a Python warning. Both travel as `Notice` records, and become text when printed.
"""

import inspect
import logging
import traceback
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import takewhile
from string import Formatter
from typing import Any, Self

from bouton.core.errors import counted, listed

logger = logging.getLogger("bouton")
_collector: ContextVar["NoticeCollector | None"] = ContextVar("collector", default=None)
_MOST_TOPICS = 50


class BoutonWarning(UserWarning):
    """The work went on, but its result may not be what was wanted."""


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("#"):
            return counted(value, format_spec[1:])
        if format_spec.startswith("list"):
            return listed(value, int(format_spec[4:] or 8))
        return format(value, format_spec)


@dataclass(frozen=True)
class Notice:
    """A template for `str.format`, and its facts. Text from a user is always a fact.

    `{count:#row}` gives "1,200 rows", and `{names:list3}` quotes the first three names. Notices
    that differ only in the facts `count` and `first` are on one topic, and can be merged.
    """

    template: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    is_warning: bool = False
    recurs: bool = False

    @property
    def topic(self) -> Hashable:
        fixed = {name: fact for name, fact in self.facts.items() if name not in ("count", "first")}
        return self.template, repr(fixed)

    def merged(self, later: Self) -> Self:
        if "count" in self.facts:
            total = self.facts["count"] + later.facts["count"]
            return replace(self, facts={**self.facts, "count": total})
        return replace(self, recurs=self.recurs or self.facts != later.facts)

    def __str__(self) -> str:
        # Without facts it may be text that was worded earlier, and saved with a model.
        text = _Wording().vformat(self.template, (), self.facts) if self.facts else self.template
        return text + " This also occurs further on." * self.recurs


def notice(template: str, /, **facts: Any) -> Notice:
    """A record to `emit` later."""
    return Notice(template, facts)


def warning(template: str, /, **facts: Any) -> Notice:
    """A record to `emit` later."""
    return Notice(template, facts, is_warning=True)


def notify(template: str, /, **facts: Any) -> None:
    emit(Notice(template, facts))


def warn(template: str, /, **facts: Any) -> None:
    emit(warning(template, **facts))


def emit(*notices: Notice) -> None:
    for record in notices:
        if (collector := _collector.get()) is not None:
            collector.add(record)
        elif record.is_warning:
            warnings.warn(BoutonWarning(record), stacklevel=_caller_level())
        else:  # Python shows this level even where the program has not set up logging.
            logger.warning(record)


def _caller_level() -> int:
    """The `stacklevel` that leads from `emit` to the first frame outside bouton."""
    frames = traceback.walk_stack(inspect.currentframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    # bouton's context managers are run by contextlib, and some of its generators by Polars.
    own = "bouton", "contextlib", "polars"
    inside = takewhile(lambda name: name.partition(".")[0] in own, modules)
    return len(list(inside))


class NoticeCollector:
    """Holds one notice for each topic, with its total count over the batches of a table.

    Beyond `_MOST_TOPICS`, a notice that is neither a warning nor a count is only counted.
    """

    def __init__(self) -> None:
        self._by_topic: dict[Hashable, Notice] = {}
        self._left_out: set[Hashable] = set()

    def add(self, *notices: Notice) -> None:
        for record in notices:
            if earlier := self._by_topic.get(topic := record.topic):
                self._by_topic[topic] = earlier.merged(record)
            elif record.is_warning or "count" in record.facts or len(self._by_topic) < _MOST_TOPICS:
                self._by_topic[topic] = record
            else:
                self._left_out.add(topic)

    def __iter__(self) -> Iterator[Notice]:
        yield from self._by_topic.values()
        if self._left_out:
            yield notice("Left out {count:#more notice}.", count=len(self._left_out))

    @contextmanager
    def collecting(self) -> Iterator[Self]:
        """What is emitted within this block is held here, and not shown."""
        token = _collector.set(self)
        try:
            yield self
        finally:
            _collector.reset(token)
