"""Give one column its type: first look at it alone, then finish it in the light of the others."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from bouton.core.errors import InputError
from bouton.files import conventions
from bouton.files.dtypes import kind_of, normalize_dtype
from bouton.files.inference import labels
from bouton.files.inference.dates import ParsedDates, iso_dates
from bouton.files.inference.detection import Labels, Parsed, Times, has_value, parse
from bouton.files.inference.distinct import Spellings
from bouton.files.inference.missing_values import (
    MISSING_AMONG_LABELS,
    apply_numeric_markers,
    is_plain,
)
from bouton.files.inference.numbers import Numerals, plain_numbers
from bouton.files.options import ColumnOptions
from bouton.files.raw import RawTable
from bouton.files.schema import ColumnSchema, Kind

_PLURALS = {"number": "numbers", "date": "dates", "time": "times of day", "boolean": "yes or no"}


class Finished(NamedTuple):
    values: pl.Series
    reading: ColumnSchema
    notices: list[str]
    """Each follows the column's name, as does the message of an error."""


class Column:
    def __init__(
        self,
        written: pl.Series,
        table: RawTable,
        options: ColumnOptions,
        trained: ColumnSchema | None,
    ) -> None:
        self.table, self.options, self.trained = table, options, trained
        self.kind = trained.kind if trained and trained.kind != "empty" else options.kind
        if self.kind is None and written.dtype in (pl.Categorical, pl.Enum):
            self.kind = "text"
        self.column = normalize_dtype(written, self.kind)
        self.is_text = self.column.dtype == pl.String
        self.plain: pl.Series | None = None
        if self.is_text and self.kind in (None, "number"):
            self.plain = plain_numbers(self.column, may_be_codes=self.kind is None)
        if (
            self.is_text
            and self.plain is None
            and self.kind in (None, "date")
            and not options.missing
        ):
            self.plain = iso_dates(self.column)
        self.parsed: Parsed | None = None
        if self.is_text and self.plain is None:
            self.parsed = parse(self.cells, self.kind, options)

    @cached_property
    def cells(self) -> Spellings:
        return Spellings.of(self.column, self.options, self.table.row_name)

    def suggests_commas(self) -> bool:
        """Whether there is reason to doubt that the points in this table are decimal points."""
        if self.options.decimal == "," or (self.trained and self.trained.decimal == ","):
            return True
        return isinstance(self.parsed, Numerals) and bool(self.parsed.bare.str.contains(",").any())

    def doubt_points(self) -> None:
        if self.plain is not None and self.plain.dtype == pl.Float64 and not self._is_stored():
            self.plain, self.parsed = None, Numerals.of(self.cells.text)

    def _is_stored(self) -> bool:
        """Whether a workbook holds these points as numbers, which never end in 0 as 1.200 does."""
        return self.table.is_sheet and not self.column.str.contains(r"\.\d*0$").any()

    def shown_decimal(self) -> str | None:
        if not isinstance(self.parsed, Numerals):
            return None
        return conventions.own_decimal(self.cells, self.parsed)

    def shown_order(self) -> str | None:
        return conventions.own_order(self.parsed) if isinstance(self.parsed, ParsedDates) else None

    def finish(self, decimals: Collection[str], orders: Collection[str]) -> Finished:
        """`decimals` and `orders` are the conventions that the table's columns show."""
        if self.plain is not None:
            values = self.plain
            decimal = (
                next(iter(decimals)) if len(decimals) == 1 and values.dtype == pl.Int64 else "."
            )
            is_number = values.dtype.is_numeric()
            done = Finished(
                values, ColumnSchema(kind_of(values), decimal if is_number else None), []
            )
        elif self.parsed is None:
            done = Finished(self.column, ColumnSchema(kind_of(self.column)), [])
        elif isinstance(self.parsed, Numerals):
            done = self._numbers(self.parsed, decimals)
        elif isinstance(self.parsed, ParsedDates):
            declared = self.options.date_order
            order = conventions.settle_order(
                self.cells, self.parsed, declared, orders, self.trained
            )
            done = self._with_marks(self.parsed.values(order), "date")
            done = done._replace(reading=replace(done.reading, date_order=order))
        elif isinstance(self.parsed, Times):
            done = self._with_marks(self.parsed.values, "time")
        elif self.kind == "boolean":
            done = self._with_marks(labels.truth_values(self.cells.text), "boolean")
        else:
            done = self._labels(self.parsed)
        if done.reading.kind != "number":
            return done
        values, marks = apply_numeric_markers(done.values, self.options)
        return Finished(
            values, replace(done.reading, markers=done.reading.markers | marks), done.notices
        )

    def _numbers(self, numerals: Numerals, decimals: Collection[str]) -> Finished:
        cells, declared = self.cells, self.options.decimal
        if self._is_stored() and numerals.two_way(".").any() and not numerals.two_way(",").any():
            declared = "."
        decimal, notice = conventions.settle_decimal(
            cells, numerals, declared, decimals, self.trained, self.table.separator
        )
        values, notices = numerals.values(decimal), [notice] if notice else []
        percent = bool((numerals.percent & numerals.readable).any())
        if percent and (bare := ~numerals.percent & (values != 0).fill_null(False)).any():
            notices.append(f"has percentages, where 12% is 0.12, but also {cells.example(bare)}.")
        elif self.trained and percent and not self.trained.percent:
            notices.append("has percent signs, unlike the training data. 12% was read as 0.12.")
        if len(numerals.currencies) > 1:
            notices.append(f"mixes {' and '.join(numerals.currencies)}, which were not converted.")
        if self.options.values and (given := has_value(cells.text, self.options)).count():
            values = given.fill_null(values)
        done = self._with_marks(values, "number")
        grouped = numerals.are_grouped(decimal)
        reading = replace(done.reading, decimal=decimal, grouped=grouped, percent=percent)
        return Finished(done.values, reading, notices + done.notices)

    def _with_marks(self, values: pl.Series, kind: Kind) -> Finished:
        """The column of these values, with the cells that gave none counted as marks."""
        cells, unread = self.cells, values.is_null()
        marks, unclear, notices = cells.declared, {}, []
        if unread.any():
            strays = unread & ~is_plain(cells.text)
            marks, unclear = marks | cells.tally(unread), cells.tally(strays)
            if self.trained:
                new = strays & ~cells.text.str.to_uppercase().is_in(
                    [m.upper() for m in self.trained.markers]
                )
                if cells.rows(new) > cells.rows(~new):
                    raise InputError(
                        f"held {_PLURALS[kind]} at training, but now has {cells.example(new)}. "
                        "Correct it, or if it means missing, say so with --missing."
                    )
            # A mark that comes once is likely a slip, which the user will want to find.
            if (slips := strays & (cells.counts == 1)).any():
                notices.append(f"has {cells.example(slips)} among {_PLURALS[kind]}.")
        reading = ColumnSchema(kind, markers=marks, ambiguous_markers=tuple(unclear))
        return Finished(cells.spread(values), reading, notices)

    def _labels(self, verdict: Labels) -> Finished:
        cells, trained = self.cells, self.trained
        text, notices = cells.text, [verdict.notice] if verdict.notice else []
        missing = text.is_in(MISSING_AMONG_LABELS)
        if trained:
            pair = trained.no_and_yes
            missing |= text.is_in(list(trained.markers))
        else:
            pair = labels.no_and_yes(text.filter(~missing & (text.str.to_uppercase() != "NA")))
        if pair or (self.kind is None and len(text) < 20 and is_plain(text).all()):
            missing |= text.str.to_uppercase() == "NA"
        marks = cells.declared | cells.tally(missing)
        text = text.set(missing, None) if missing.any() else text
        if self.kind is None and not text.count():
            return Finished(cells.spread(text), ColumnSchema("empty", markers=marks), [])
        if trained:
            keep_case, width = trained.keep_case, trained.code_width
            text = _spelled_as_trained(text, trained)
        else:
            keep_case = self.options.keep_case or labels.case_tells_apart(text, cells.counts)
            width = _code_width(text)
            if keep_case and not self.options.keep_case:
                notices.append("seems to tell labels apart by their case, so 'a' is not 'A' in it.")
        unified = labels.unify(text, cells.counts, keep_case)
        if (changed := (unified != text).fill_null(False)).any() and not trained:
            notices.append(
                f"has labels that differ only in case or spacing, so {cells.example(changed)} was "
                f"read as {unified.filter(changed)[0][:40]!r}. See --keep-case."
            )
        is_unchanged = cells.rows(unified.is_not_null()) == self.column.count() and unified.equals(
            cells.written
        )
        reading = ColumnSchema(
            "text", keep_case=keep_case, no_and_yes=pair, code_width=width, markers=marks
        )
        return Finished(self.column if is_unchanged else cells.spread(unified), reading, notices)


def _code_width(text: pl.Series) -> int | None:
    """The length of codes such as 00501, which a spreadsheet will one day save as 501."""
    codes = text.drop_nulls()
    if (
        codes.str.starts_with("0").any()
        and codes.str.contains(rf"^\d{{{min(len(codes[0]), 40)}}}$").all()
    ):
        return len(codes[0])
    return None


def _spelled_as_trained(text: pl.Series, trained: ColumnSchema) -> pl.Series:
    if trained.code_width:
        digits = text.str.extract(r"^(\d+)(?:\.0+)?$")
        text = digits.str.zfill(trained.code_width).fill_null(text)
    if trained.no_and_yes:
        words = dict(enumerate(trained.no_and_yes))
        said = labels.truth_values(text).cast(pl.Int8).replace_strict(words, return_dtype=pl.String)
        text = said.zip_with((said != labels.label_key(text)).fill_null(False), text)
    return text
