"""Lengths of time, spelled as Polars spells them: 90m, 1h30m, 2w, 1mo."""

import re
from datetime import timedelta
from numbers import Integral
from typing import NamedTuple, Self

from bouton.core.checks import whole
from bouton.core.errors import InputError, counted

SECOND = 1_000_000
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
MONTH = 2_629_746 * SECOND  # The mean Gregorian month.

_MICROS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_MICROS["millisecond"] = 1000
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_ALIASES = {"ms": "millisecond", "s": "second", "sec": "second", "m": "minute", "min": "minute"}
_ALIASES |= {"h": "hour", "hr": "hour", "d": "day", "w": "week", "mo": "month", "q": "quarter"}
_ALIASES |= {"y": "year"}
_PART = r"([0-9]{1,9}) *([a-zA-Z]+) *"


class Duration(NamedTuple):
    """Microseconds or months, never both: months differ in length."""

    micros: int = 0
    months: int = 0

    @classmethod
    def parse(cls, option: str, given: object) -> Self:
        micros = months = 0
        text = str(given).strip()
        if isinstance(given, timedelta):
            micros = given // timedelta(microseconds=1)
        elif re.fullmatch(f"(?:{_PART})+", text):
            for count, word in re.findall(_PART, text):
                if word == "M":
                    raise InputError(f"{option} {text} is unclear. Write m for minutes, or mo.")
                word = word.lower()
                unit = _ALIASES.get(word) or _ALIASES.get(word[:-1], word).removesuffix("s")
                if unit not in _MICROS | _MONTHS or (len(word) == 2 and word not in _ALIASES):
                    micros = months = 0
                    break
                micros += int(count) * _MICROS.get(unit, 0)
                months += int(count) * _MONTHS.get(unit, 0)
        if (micros > 0) == (months > 0) or cls(micros, months).length > 12_000 * MONTH:
            raise InputError(
                f"{option} needs a length of time, such as 30s, 15m, 1h, 1d, 2w, 1mo or 1y, not "
                f"{given!r}."
            )
        return cls(micros, months)

    @property
    def length(self) -> int:
        """In microseconds, with months of average length."""
        return self.micros + self.months * MONTH

    def __str__(self) -> str:
        """'1 hour', '90 minutes'."""
        amount, units = self.micros, _MICROS | {"microsecond": 1}
        if self.months:
            amount, units = self.months, {"year": 12, "month": 1}
        unit = next(unit for unit, size in units.items() if amount % size == 0)
        return counted(amount // units[unit], unit)


def parse_horizon(given: object) -> Duration | int:
    """A length of time, or a bare number of steps."""
    if isinstance(given, str) and re.fullmatch("[0-9]{1,18}", given.strip()):
        given = int(given)
    if isinstance(given, Integral):
        return whole("--ahead", given, most=10**7)
    return Duration.parse("--ahead", given)
