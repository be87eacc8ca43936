"""Read numbers as people write them: 1,234.5 and 1.234,5, $12, 40%, (300)."""

import re
from dataclasses import dataclass
from typing import cast

import polars as pl

# A quick, generous test for one cell, to tell names from data.
LOOKS_NUMERIC = re.compile(
    r"[-+−(]?[$€£¥]? ?[-−]?[.,]?\d[\d.,'\s]*(?<![,\s])([eE][-+]?\d+)?\s?[%$€£)]?"
)

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|Kč)"
_LOOKALIKES = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {
    **dict.fromkeys("\u2212\u2013\uff0d", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\u2019'", " "),
    "\uff0e": ".",
    "\uff0c": ",",
    "\uff05": "%",
}
_CODE = r"^(?:0[0-9]{2,}|[0-9]{20,})$"


def _pattern(decimal: str, thousands: str) -> str:
    d, t = re.escape(decimal), re.escape(thousands)
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{t}\d{{3}})+|(?: \d{{3}})+)"
    fraction = r"\d+"
    if decimal == ".":
        # India groups as 12,34,567, and Fortran writes "3504." for a whole number.
        grouped, fraction = grouped + r"|[1-9]\d?(?:,\d\d)+,\d{3}", r"\d*"
    digits = rf"(?:(?:\d+|{grouped})(?:{d}{fraction})?|{d}\d+)(?:e[+-]?\d+)?"
    return rf"(?i-u)^[+-]?(?:{digits}|inf|infinity)$"


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")


def plain_numbers(column: pl.Series, may_be_codes: bool) -> pl.Series | None:
    """The column as numbers, if a cast alone reads every cell, as it does in most files."""
    head = column.head(50)
    if head.cast(pl.Float64, strict=False).null_count() > head.null_count():
        return None
    blanks = column.null_count()
    if head.cast(pl.Int64, strict=False).null_count() == head.null_count():
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == blanks:
            return None if blanks == len(column) or (may_be_codes and has_codes(column)) else whole
    numbers = column.cast(pl.Float64, strict=False)
    if may_be_codes and not head.str.contains(".", literal=True).any() and has_codes(column):
        return None
    # Long codes, infinities and NaN all fail this comparison, and get a closer look.
    is_plain = numbers.null_count() == blanks and ((numbers > -1e19) & (numbers < 1e19)).all()
    return numbers if is_plain else None


def has_codes(text: pl.Series) -> bool:
    """Whether digits are a code: 00501, or too long to count anything. 01 is just a day."""
    length = text.str.len_bytes()
    if cast(int, length.max() or 0) <= 2:
        return False
    suspects = text.filter((text.str.starts_with("0") & (length > 2)) | (length >= 20))
    return (
        bool(suspects.str.contains(_CODE).any()) and not text.str.contains(r"[0-9][.,][0-9]").any()
    )


@dataclass(frozen=True)
class Numerals:
    """Cells without their signs of currency and percent, and which decimal marks they allow."""

    bare: pl.Series
    percent: pl.Series
    currencies: list[str]
    with_point: pl.Series
    with_comma: pl.Series

    @classmethod
    def of(cls, text: pl.Series) -> "Numerals":
        bare = text.str.replace_many(_LOOKALIKES)
        percent, currencies = bare.str.ends_with("%"), bare.clear()
        if bare.str.contains(r"[^0-9.,\-]|-$").any():
            # Accountants write (300) or 300- for -300.
            bare = bare.str.replace(r" ?%$", "").str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
            currencies = bare.str.extract(f"({_CURRENCY})")
            bare = bare.str.replace(rf"^([+-]?){_CURRENCY} *| *{_CURRENCY}$", "${1}")
        with_point, with_comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
        if len(currencies):
            currencies = currencies.filter(with_point | with_comma).drop_nulls().unique().sort()
        return cls(bare, percent, currencies.to_list(), with_point, with_comma)

    @property
    def readable(self) -> pl.Series:
        return self.with_point | self.with_comma

    def only_with(self, decimal: str) -> pl.Series:
        point, comma = self.with_point, self.with_comma
        return point & ~comma if decimal == "." else comma & ~point

    def two_way(self, marks: str = ".,") -> pl.Series:
        """Cells such as 1,234 and 25.461, which are a thousand times larger one way."""
        return self.with_point & self.with_comma & self.bare.str.contains(f"[{marks}]")

    def are_grouped(self, decimal: str) -> bool:
        thousands = "," if decimal == "." else "."
        fits = self.with_point if decimal == "." else self.with_comma
        return bool((fits & self.bare.str.contains(thousands, literal=True)).any())

    def values(self, decimal: str) -> pl.Series:
        """Each cell in the one way that it allows, or else by `decimal`. Null if no number."""
        by_comma = self.with_comma if decimal == "," else self.only_with(",")
        digits = self.bare.str.replace_many({",": "", " ": ""})
        if by_comma.any():
            digits = self.bare.str.replace_many({".": "", " ": "", ",": "."}).zip_with(
                by_comma, digits
            )
        digits = digits.set(~self.readable, None)
        if self.percent.any():
            # By the exponent, since 8.2 / 100 is not the nearest number to 0.082.
            shifted = (digits + "e-2").cast(pl.Float64, strict=False)
            return shifted.fill_null(digits.cast(pl.Float64) / 100).zip_with(
                self.percent, digits.cast(pl.Float64)
            )
        whole = digits.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == digits.null_count() else digits.cast(pl.Float64)
