"""Which column of a training table has which role."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.files.inference.names import match_names
from bouton.files.table import Table, find_column
from bouton.files.targets import require_clear_target
from bouton.forecasting.data.timestamps import find_time_columns
from bouton.forecasting.options import TimeSeriesOptions


@dataclass(frozen=True)
class ColumnRoles:
    target: str
    """The name of what is forecast."""
    targets: tuple[str, ...]
    """The columns that hold it: several in a wide table, and none where rows are counted."""
    wide: tuple[str, ...]
    time: tuple[str, ...]
    series: tuple[str, ...]
    known: tuple[str, ...]
    ignored: tuple[str, ...]

    @classmethod
    def find(cls, table: Table, given: Sequence[str], options: TimeSeriesOptions) -> Self:
        series = named_columns(table, options.series, "--series")
        known = named_columns(table, options.known, "--known")
        ignored = named_columns(table, options.ignore, "--ignore")
        counts, columns = options.combine == "count", table.frame.columns
        if options.wide and given:
            raise InputError("--wide takes every column of numbers, so leave it or --target out.")
        if not (given or counts or options.wide):
            raise InputError(
                "Name the column to forecast with --target. For a table with a column for each "
                "series give --wide, and to count rows --combine count."
            )
        is_new = counts and len(given) == 1 and not match_names([str(given[0])], columns)
        targets = () if is_new else named_columns(table, given, "--target")
        taken = [*(() if counts else targets), *known, *ignored]
        time = find_time_columns(table, options.time, taken, series)
        if counts:  # Every row has its keys, so to count those is to count rows.
            targets = tuple(name for name in targets if name not in (*time, *series))
        if options.wide:
            targets = _number_columns(table, [*time, *series, *known, *ignored])
        wide = targets if options.wide or targets[1:] else ()
        if targets and not wide:
            target = targets[0]
        else:
            target = str(given[0]) if is_new else unused_name("value" if wide else "rows", columns)
        roles = cls(target, targets, wide, time, series, known, ignored)
        roles._check(table, options)
        return roles

    @property
    def assigned(self) -> tuple[str, ...]:
        return *self.targets, *self.time, *self.series, *self.known, *self.ignored

    def _check(self, table: Table, options: TimeSeriesOptions) -> None:
        assigned = pl.Series(self.assigned)
        if len(twice := assigned.filter(assigned.is_duplicated())):
            raise InputError(
                f"{twice[0]!r} can be only one of --target, --time, --series, --known and --ignore."
            )
        if self.known and not self.targets:
            raise InputError(
                "The future rows of --known would be counted too. Name a --target, such as the "
                "order's number, that is empty in them."
            )
        amounts = () if options.combine == "count" else self.targets
        for name in *amounts, *self.known:
            if not is_usable(table.frame[name]):
                raise InputError(
                    f"{name!r} holds {table.frame[name].dtype}, not numbers or labels."
                )
        needs_numbers = {
            "A column for each series": bool(self.wide),
            f"--combine {options.combine}": options.combine not in (None, "last"),
            f"--gaps {options.gaps}": options.asks_for_zeros,
        }
        for name in amounts:
            require_clear_target(table, name)
            for cause, applies in needs_numbers.items():
                if applies and not table.frame[name].dtype.is_numeric():
                    raise InputError(f"{cause} needs numbers, and {name!r} has labels.")


def named_columns(table: Table, given: Sequence[str], option: str) -> tuple[str, ...]:
    """One name with commas stands for several, unless a column has it."""
    if len(given) == 1 and not match_names([str(given[0])], table.frame.columns):
        given = str(given[0]).split(",")
    return tuple(dict.fromkeys(find_column(table, name, option) for name in given))


def _number_columns(table: Table, taken: Collection[str]) -> tuple[str, ...]:
    free = [values for values in table.frame if values.name not in taken]
    if not (names := tuple(v.name for v in free if v.dtype.is_numeric() and v.count())):
        raise InputError(f"--wide needs columns of numbers, and {table.name} has none.")
    numbers = table.frame[list(names)].cast(pl.Float64).fill_null(0)
    for reason, is_derived in ("row numbers", _counts_rows), ("the total of the rest", is_total):
        total = numbers.sum_horizontal()
        derived = [values.name for values in numbers if is_derived(values, total)]
        if 0 < len(derived) < numbers.width:
            notify("No series, as {reason}: {names:list}.", reason=reason, names=derived)
            numbers = numbers.drop(derived)
    names = tuple(numbers.columns)
    template = "{source} has a series in each of {count:#column}: {names:list}."
    notify(template, source=table.name, count=len(names), names=names)
    return names


def _counts_rows(values: pl.Series, _: pl.Series) -> bool:
    return values[0] in (0, 1) and (values.diff() == 1).all()


def is_total(values: pl.Series, total: pl.Series) -> bool:
    return (2 * values).is_close(total, rel_tol=1e-3).all()


def is_usable(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.String, pl.Boolean)


def unused_name(name: str, taken: Collection[str]) -> str:
    return unused_name(name + "_", taken) if name in taken else name
