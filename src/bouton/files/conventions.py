"""Settle what one cell leaves open: its decimal mark, and whether day or month comes first.

The evidence, strongest first: an option, the column's other cells, the other columns, the training.
"""

from collections.abc import Collection
from typing import NamedTuple

from bouton.core.errors import InputError
from bouton.files.inference.dates import ParsedDates
from bouton.files.inference.distinct import Spellings
from bouton.files.inference.numbers import Numerals
from bouton.files.schema import ColumnSchema

_MARK_WORDS = {".": "point", ",": "comma"}
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Settled(NamedTuple):
    choice: str
    notice: str | None = None


def own_decimal(cells: Spellings, numerals: Numerals) -> str | None:
    """The decimal mark that the column's own cells show."""
    points, commas = (cells.rows(numerals.only_with(mark)) for mark in ".,")
    return None if points == commas == 0 else "." if points >= commas else ","


def own_order(moments: ParsedDates) -> str | None:
    orders = moments.fitting_orders()
    return orders[0] if len(orders) == 1 and moments.needs_order.any() else None


def settle_decimal(
    cells: Spellings,
    numerals: Numerals,
    declared: str | None,
    elsewhere: Collection[str],
    trained: ColumnSchema | None,
    separator: str | None,
) -> Settled:
    name = cells.column.name
    if own := declared or own_decimal(cells, numerals):
        other = "," if own == "." else "."
        odd = numerals.only_with(other)
        if not odd.any():
            return Settled(own)
        found = f"has {cells.example(odd)}, with a decimal {_MARK_WORDS[other]}"
        if declared and numerals.two_way(other).any():
            cure = f"Use --decimal '{name}={_MARK_WORDS[other]}', or correct the cell."
            raise InputError(f"{found}, against --decimal {_MARK_WORDS[own]}. {cure}")
        return Settled(own, None if declared else f"{found} among decimal {_MARK_WORDS[own]}s.")
    two_way = numerals.two_way()
    before = trained.decimal if trained else None
    if not two_way.any():
        return Settled(next(iter(elsewhere)) if len(elsewhere) == 1 else before or ".")
    has_commas = bool(numerals.two_way(",").any())
    was_grouped = bool(trained and trained.grouped)
    if not has_commas and numerals.bare.str.contains(r"^[+-]?\d{4,}$").any():
        return Settled(".")  # Beside 1234, the point of 1.234 marks no thousands.
    if len(elsewhere) == 1:
        choice, is_sure = next(iter(elsewhere)), True
    elif before == "," and (has_commas or was_grouped):
        choice, is_sure = ",", True
    elif has_commas and not was_grouped and (elsewhere or separator == ";"):
        raise InputError(
            f"has {cells.example(two_way)}, whose comma may mark decimals or thousands. "
            f"Use --decimal comma or --decimal point, or '{name}=comma' for this column alone."
        )
    else:
        choice, is_sure = ".", was_grouped or "$" in numerals.currencies
    groups = numerals.two_way("," if choice == "." else ".")
    if not groups.any() or (is_sure and (choice == "." or was_grouped)):
        return Settled(choice)
    value = numerals.values(choice).filter(groups)[0]
    cure = f"If that is wrong, use --decimal '{name}={'point' if choice == ',' else 'comma'}'."
    return Settled(choice, f"has {cells.example(groups)}, which was read as {value:g}. {cure}")


def settle_order(
    cells: Spellings,
    moments: ParsedDates,
    declared: str | None,
    elsewhere: Collection[str],
    trained: ColumnSchema | None,
) -> str | None:
    """None where no cell needs an order."""
    if not (moments.needs_order & moments.readable).any():
        return None
    orders = moments.fitting_orders()
    hints = [*(elsewhere if len(elsewhere) == 1 else ()), trained.date_order if trained else None]
    order = declared or next((hint for hint in hints if hint in orders), None)
    chosen = moments.by_order[order or orders[0]]
    # A slip such as 31/02/24 can be read year first, and is still only a slip.
    rivals = ("dmy", "mdy") if chosen.null_count() < len(chosen) else _ORDER_WORDS
    for rival in rivals:
        if (against := chosen.is_null() & moments.by_order[rival].is_not_null()).any():
            raise InputError(
                f"has {cells.example(against)}, which is {_ORDER_WORDS[rival]}, against "
                + (f"--date-order {declared}." if declared else "other dates in it.")
                + " Write all its dates in one order."
            )
    for rival in orders[1:] if order is None else ():
        if (differ := chosen.ne_missing(moments.by_order[rival])).any():
            raise InputError(
                f"has dates such as {cells.example(differ)}, which may be "
                f"{_ORDER_WORDS[orders[0]]} or {_ORDER_WORDS[rival]}. "
                f"Use --date-order {orders[0]} or --date-order {rival}."
            )
    return order or (orders[0] if len(orders) == 1 else None)
