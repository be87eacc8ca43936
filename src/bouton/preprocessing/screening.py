"""Find the columns that are no features: empty, constant, identifiers and free text."""

import re
from collections.abc import Iterable

import polars as pl

from bouton.core.notices import notify
from bouton.files.table import Table
from bouton.preprocessing.contacts import holds_contacts

# "id", "user_id", "CustomerID", but not "acid" or "paid".
ENTITY_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|serial)$|[\W_]key$|^id[\W_])|[a-z](Id|ID)$")
# These name rows only where no value repeats: an index or a key may also be a measure.
_ROW_ID = re.compile(
    r"(?i)^(key|index|idx|row.?(number|num|no)?|no\.?|#|nr\.?|s\.?no\.?|unnamed.*)$"
)
# Fewer rows than this can all differ by chance.
_ENOUGH_ROWS = 20
CONTACTS = "an identifier (e-mail addresses or phone numbers)"


def screen_columns(
    table: Table, names: Iterable[str], contacts_only: bool = False
) -> dict[str, str]:
    """Those of these columns to leave out, and why. Gives a notice for each reason."""
    unfit = {}
    for name in names:
        if holds_contacts(values := table.frame[name], table.raw[name]):
            unfit[name] = CONTACTS
        elif not contacts_only and (reason := reason_to_leave_out(values)):
            unfit[name] = reason
    for reason in dict.fromkeys(unfit.values()):
        names = [name for name in unfit if unfit[name] == reason]
        text = "Left out as {reason}: {names:list}. The option `keep` uses such a column."
        notify(text, reason=reason, names=names)
    return unfit


def reason_to_leave_out(values: pl.Series) -> str | None:
    known = values.drop_nulls()
    if not len(known):
        return "empty"
    if values.dtype != pl.String:
        if known.min() == known.max() and len(known) == len(values):
            return "constant"
        return "an identifier" if values.dtype.is_integer() and _is_row_number(known) else None
    distinct = values.n_unique()
    if distinct == 1:
        return "constant"
    if len(known) >= _ENOUGH_ROWS and distinct > 0.5 * len(known):
        words = known.head(1000).str.count_matches(r"\S+").to_numpy().mean()
        if words >= 4:
            return "free text"
        if distinct > 0.95 * len(known):
            return "an identifier"
    return None


def is_identifier_name(name: str) -> bool:
    return bool(ENTITY_ID.search(name) or _ROW_ID.search(name))


def _is_row_number(known: pl.Series) -> bool:
    """Whether whole numbers only name their rows. A year counts up too, but not from 0 or 1."""
    if len(known) < 3 or known.head(1000).n_unique() < min(len(known), 1000):
        return False
    if is_identifier_name(known.name):
        return known.n_unique() > 0.95 * len(known)
    is_unnamed = re.fullmatch(r"column.?\d+", known.name) is not None
    return is_unnamed and known[0] in (0, 1) and bool((known.diff().drop_nulls() == 1).all())
