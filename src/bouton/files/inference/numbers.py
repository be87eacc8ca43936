"""Parse numbers as people write them: 1,234.5 and 1.234,5, $12, 40%, (300)."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self, cast

import polars as pl

from bouton.files.inference.missing_values import with_markers
from bouton.files.inference.raw_column import RawColumn, TypedColumn
from bouton.files.inference.units import CURRENCY, currency_symbol, other_unit_error, strip_unit

# A quick, generous test for one cell, to tell names from data.
LOOKS_NUMERIC = re.compile(
    r"[-+−(]?[$€£¥]? ?[-−]?[.,]?\d[\d.,'\s]*(?<![,\s])([eE][-+]?\d+)?\s?[%$€£)]?"
)

_LOOKALIKES = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {
    **dict.fromkeys("\u2212\u2013\uff0d", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\u2019'", " "),
    "\uff0e": ".",
    "\uff0c": ",",
    "\uff05": "%",
}
_CODE = r"^(?:0[0-9]{2,}|[0-9]{20,})$"
_DECIMAL_POINT = r"(?:^|[^0-9])0?\.|[0-9]{4}|\.[0-9]{0,2}(?:[^0-9]|$)"
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}


def _pattern(decimal: str) -> str:
    d, t = re.escape(decimal), re.escape(_OTHER_MARK[decimal])
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{t}\d{{3}})+|(?: \d{{3}})+)"
    fraction = r"\d+"
    if decimal == ".":
        # India groups as 12,34,567, and Fortran writes "3504." for a whole number.
        grouped, fraction = grouped + r"|[1-9]\d?(?:,\d\d)+,\d{3}", r"\d*"
    digits = rf"(?:(?:\d+|{grouped})(?:{d}{fraction})?|{d}\d+)(?:e[+-]?\d+)?"
    return rf"(?i-u)^[+-]?(?:{digits}|inf|infinity)$"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}


def cast_numbers(column: pl.Series, may_be_codes: bool) -> pl.Series | None:
    """The column as numbers, if a cast alone reads every cell."""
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
class ParsedNumbers:
    """Cells stripped of units, currency and percent signs, before the decimal mark is chosen."""

    digits: pl.Series
    is_percent: pl.Series
    currencies: list[str]
    """As they are written."""
    allows: dict[str, pl.Series]
    """For each decimal mark, the cells that are numbers with it."""
    unit: str | None = None
    is_stored: pl.Series | None = None
    """The cells that their source holds as numbers. They say nothing of the others' style."""

    @classmethod
    def of_column(cls, column: RawColumn) -> Self:
        text, unit = strip_unit(column)
        return replace(cls.of(text), unit=unit, is_stored=column.is_stored_number)

    @classmethod
    def of(cls, text: pl.Series) -> Self:
        digits = text.str.replace_many(_LOOKALIKES)
        is_percent, currencies = digits.str.ends_with("%"), digits.clear()
        if digits.str.contains(r"[^0-9.,\-]|-$").any():
            digits = digits.str.replace(r" ?%$", "")
            # Accountants write (300) or 300- for -300.
            digits = digits.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
            currencies = digits.str.extract(f"({CURRENCY})")
            digits = digits.str.replace(rf"^([+-]?){CURRENCY} *| *{CURRENCY}$", "${1}")
        allows = {mark: digits.str.contains(pattern) for mark, pattern in _PATTERNS.items()}
        if len(currencies):
            currencies = currencies.filter(allows["."] | allows[","]).drop_nulls().unique().sort()
        return cls(digits, is_percent, currencies.to_list(), allows)

    @property
    def is_valid(self) -> pl.Series:
        return self.allows["."] | self.allows[","]

    def requires(self, decimal: str) -> pl.Series:
        return self.written(self.allows[decimal] & ~self.allows[_OTHER_MARK[decimal]])

    def written(self, mask: pl.Series) -> pl.Series:
        return mask if self.is_stored is None else mask & ~self.is_stored

    def is_ambiguous(self, marks: str = ".,") -> pl.Series:
        """Cells with these marks, such as 1,234 and 25.461, that are 1000 times larger one way."""
        has_mark = self.digits.str.contains(f"[{marks}]")
        return self.written(self.allows["."] & self.allows[","] & has_mark)

    def decimal_mark(self, counts: pl.Series) -> str | None:
        """The one that more rows require, if any do."""
        points, commas = (int(counts.filter(self.requires(mark)).sum()) for mark in ".,")
        return None if points == commas == 0 else "." if points >= commas else ","

    def values(self, decimal: str) -> pl.Series:
        """Each cell in the one way that it allows, or else by `decimal`. Null if no number."""
        by_comma = self.written(self.allows[","]) if decimal == "," else self.requires(",")
        plain = self.digits.str.replace_many({",": "", " ": ""})
        if by_comma.any():
            swapped = self.digits.str.replace_many({".": "", " ": "", ",": "."})
            plain = swapped.zip_with(by_comma, plain)
        plain = plain.set(~self.is_valid, None)
        if self.is_percent.any():
            # By the exponent, since 8.2 / 100 is not the nearest number to 0.082.
            numbers = plain.cast(pl.Float64)
            shifted = (plain + "e-2").cast(pl.Float64, strict=False)
            return shifted.fill_null(numbers / 100).zip_with(self.is_percent, numbers)
        whole = plain.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == plain.null_count() else plain.cast(pl.Float64)


def marker_values(column: RawColumn) -> pl.Series:
    """For each distinct cell, the number that --mark-value gives it, or null."""
    values = {marker.lower(): value for marker, value in column.options.values.items()}
    lower = column.distinct.str.to_lowercase()
    return lower.replace_strict(values, default=None, return_dtype=pl.Float64)


def may_have_thousands_points(column: RawColumn) -> bool:
    """Whether there is cause to doubt that the points of cells such as 25.461 are decimal.

    A sheet would hold a decimal as a number, and semicolons go with decimal commas.
    """
    if column.table.is_sheet:
        return True
    sample = column.cells.gather_every(len(column.cells) // 1000 + 1)
    if sample.str.contains(_DECIMAL_POINT).any():
        return False
    return column.table.separator == ";" or _shows_thousands_points(sample)


def _shows_thousands_points(text: pl.Series) -> bool:
    """A writer of decimals gives 1.200 and 980.000, or 1.2 and 980, but not 1.200 and 980."""
    has_zeros = text.str.contains(r"\.[0-9]{2}0").any()
    return bool(has_zeros and text.str.contains(r"^[^.]*[1-9][0-9]{2}[^.]*$").any())


def convert_numbers(
    column: RawColumn, parsed: ParsedNumbers, table_marks: Collection[str]
) -> TypedColumn:
    """`table_marks` are the decimal marks that the table's columns show."""
    decimal = _evident_decimal(column, parsed) or _assumed_decimal(column, parsed, table_marks)
    values = parsed.values(decimal)
    percent = bool((parsed.is_percent & parsed.is_valid).any())
    if percent and (is_bare := ~parsed.is_percent & (values != 0).fill_null(False)).any():
        template = "has percentages, where 12% is 0.12, but also {first}."
        column.notify(template, first=column.example(is_bare))
    elif percent and column.trained and not column.trained.percent:
        column.notify("has percent signs, unlike the training data. 12% was read as 0.12.")
    unit = _unit_or_currency(column, parsed)
    if column.options.values and (given := marker_values(column)).count():
        values = given.fill_null(values)
    values, schema = with_markers(column, values, "number")
    has_thousands = parsed.digits.str.contains(_OTHER_MARK[decimal], literal=True)
    grouped = bool((parsed.allows[decimal] & has_thousands).any())
    schema = replace(schema, decimal=decimal, grouped=grouped, percent=percent, unit=unit)
    return TypedColumn(values, schema)


def _unit_or_currency(column: RawColumn, parsed: ParsedNumbers) -> str | None:
    trained = column.trained and column.trained.unit
    for written in parsed.currencies if trained else ():
        if currency_symbol(written) != trained:
            raise other_unit_error(column, column.distinct.str.contains(written, literal=True))
    if parsed.unit and not trained:
        column.notify("was read as numbers in {unit}.", unit=parsed.unit)
    symbols = set(map(currency_symbol, parsed.currencies))
    if len(symbols) > 1:
        currencies = " and ".join(parsed.currencies)
        column.notify("mixes {currencies}, which were not converted.", currencies=currencies)
    return parsed.unit or (symbols.pop() if len(symbols) == 1 else None)


def _evident_decimal(column: RawColumn, parsed: ParsedNumbers) -> str | None:
    """The mark that is declared, or that the column's own cells show."""
    declared = column.options.decimal
    mark = declared or parsed.decimal_mark(column.counts) or _mark_by_size(parsed)
    if mark and (disagrees := parsed.requires(other := _OTHER_MARK[mark])).any():
        first, usual, found = column.example(disagrees), _MARK_NAMES[mark], _MARK_NAMES[other]
        if not declared:
            template = "has {first}, with a decimal {found} among decimal {usual}s."
            column.notify(template, first=first, found=found, usual=usual)
        elif parsed.is_ambiguous(other).any():
            raise column.error(
                f"has {first}, with a decimal {found}, against --decimal {usual}. "
                f"Use --decimal {column.argument(found)}, or correct the cell."
            )
    return mark


def _mark_by_size(parsed: ParsedNumbers) -> str | None:
    """The one mark that gives the ambiguous cells about the size of the stored numbers."""
    if parsed.is_stored is None or not parsed.is_stored.any():
        return None
    sizes = [abs(n) for n in parsed.values(".").filter(parsed.is_stored) if n]
    if not (sizes and (is_ambiguous := parsed.is_ambiguous()).any()):
        return None
    low, high = min(sizes) / 10, max(sizes) * 10
    fitting = [
        mark
        for mark in ".,"
        if all(low <= abs(n) <= high for n in parsed.values(mark).filter(is_ambiguous))
    ]
    return fitting[0] if len(fitting) == 1 else None


def _assumed_decimal(column: RawColumn, parsed: ParsedNumbers, table_marks: Collection[str]) -> str:
    """Where the column's cells allow both marks: the other columns', or else the training's."""
    trained_mark = column.trained.decimal if column.trained else None
    table_mark = next(iter(table_marks)) if len(table_marks) == 1 else None
    if not (is_ambiguous := parsed.is_ambiguous()).any():
        return table_mark or trained_mark or "."
    has_commas = bool(parsed.is_ambiguous(",").any())
    was_grouped = bool(column.trained and column.trained.grouped)
    if not has_commas and parsed.written(parsed.digits.str.contains(r"^[+-]?\d{4,}$")).any():
        return "."  # Beside 1234, the point of 1.234 marks no thousands.
    is_doubtful = not has_commas and not table_marks and may_have_thousands_points(column)
    if table_mark:
        mark, is_sure = table_mark, True
    elif trained_mark == "," and (has_commas or was_grouped):
        mark, is_sure = ",", True
    elif is_doubtful and not column.trained and _shows_thousands_points(parsed.digits):
        mark, is_sure = ",", False
    elif (has_commas and not was_grouped and (table_marks or column.table.separator == ";")) or (
        is_doubtful and not column.trained
    ):
        found = "comma" if has_commas else "point"
        raise column.error(
            f"has {column.example(is_ambiguous)}, whose {found} may mark decimals or thousands. "
            f"Use --decimal comma or --decimal point, or {column.argument('comma')} for this "
            "column alone."
        )
    else:
        mark, is_sure = ".", was_grouped or "$" in parsed.currencies
    is_guess = is_ambiguous if is_doubtful else parsed.is_ambiguous(_OTHER_MARK[mark])
    if is_guess.any() and not (is_sure and (mark == "." or was_grouped)):
        column.notify(
            "has {first}, which was read as {first.read_as:g}. "
            "If that is wrong, use --decimal {argument}.",
            first=column.example(is_guess, parsed.values(mark)),
            argument=column.argument(_MARK_NAMES[_OTHER_MARK[mark]]),
        )
    return mark
