"""Find the columns that are no features (empty, constant, identifiers), or are text or images."""

import re
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from bouton.core.notices import notify
from bouton.files.image_paths import finds_images, names_images
from bouton.files.inference.names import match_names
from bouton.files.inference.prose import is_prose
from bouton.files.options import ReadOptions
from bouton.files.table import Table
from bouton.preprocessing.contacts import holds_contacts
from bouton.preprocessing.encoders.base import EncodingOptions

# "id", "user_id", "CustomerID", but not "acid" or "paid".
ENTITY_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|serial)$|[\W_]key$|^id[\W_])|[a-z](Id|ID)$")
# These name rows only where no value repeats: an index or a key may also be a measure.
_ROW_ID = re.compile(
    r"(?i)^(key|index|idx|row.?(number|num|no)?|no\.?|#|nr\.?|s\.?no\.?|unnamed.*)$"
)
# Fewer rows than this can all differ by chance.
_ENOUGH_ROWS = 20
# Labels with more rows than the first, on average, are learned as well without their wording.
# Among more labels than the second, some are always rare.
_COMMON, _ALWAYS_MANY = 100, 1000
IDENTIFIER, FREE_TEXT = "an identifier", "free text"
CONTACTS = "an identifier (e-mail addresses or phone numbers)"
NO_IMAGES = "paths of images that were not found (see --image-root)"


def screen_columns(
    table: Table, names: Iterable[str], contacts_only: bool = False
) -> dict[str, str]:
    """Those of these columns to leave out, and why. Free text and names may yet prove useful."""
    unfit = {}
    for name in names:
        values = table.frame[name]
        if holds_contacts(values, table.raw[name]) and not _only_mentions(values):
            unfit[name] = CONTACTS
        elif not contacts_only and (reason := reason_to_leave_out(values)):
            unfit[name] = reason
    return unfit


def find_image_columns(
    table: Table, names: Iterable[str], forced: Collection[str], reading: ReadOptions
) -> tuple[list[str], list[str]]:
    """Those that name image files; and those whose files are absent, unless they are categories."""
    images, lost = list(forced), []
    as_text = match_names(reading.as_text, table.frame.columns).values()
    for values in (table.frame[name] for name in names if name not in (*forced, *as_text)):
        if not names_images(values) or (distinct := values.drop_nulls().n_unique()) < 2:
            continue
        if finds_images(table, values.name, reading.image_root):
            images.append(values.name)
        elif distinct > min(EncodingOptions.most_one_hot, values.count() / 2):
            lost.append(values.name)
    return images, lost


def notify_left_out(unfit: Mapping[str, str]) -> None:
    for reason in dict.fromkeys(unfit.values()):
        names = [name for name in unfit if unfit[name] == reason]
        text = "Left out as {reason}: {names:list}. The option `keep` uses such a column."
        notify(text, reason=reason, names=names)


def may_be_text(values: pl.Series, option: str) -> bool:
    """Whether some of its labels are rare enough for their wording to help."""
    if option == "never" or values.dtype != pl.String or is_identifier_name(values.name):
        return False
    many = max(EncodingOptions.most_one_hot, min(values.count() / _COMMON, _ALWAYS_MANY))
    return values.n_unique() > (3 if option == "always" else many)


def is_free_text(values: pl.Series) -> bool:
    return values.dtype == pl.String and reason_to_leave_out(values) == FREE_TEXT


def _only_mentions(values: pl.Series) -> bool:
    """Whether it is prose without its addresses and numbers, which a vocabulary leaves out."""
    if values.dtype != pl.String:
        return False
    return is_prose(
        values.head(5000).unique(maintain_order=True).str.replace_all(r"\S*[\d@]\S*", "")
    )


def is_wordy(values: pl.Series, reason: str) -> bool:
    """Whether a column that was screened out for this reason is free text or names, not codes."""
    if reason != IDENTIFIER or values.dtype != pl.String or is_identifier_name(values.name):
        return reason == FREE_TEXT
    # Most of "A-1042" or "Customer 17" are alike, but for their words with digits.
    rest = values.drop_nulls().head(1000).str.replace_all(r"[!-~]*[0-9][!-~]*", "")
    return bool(2 * rest.unique_counts().to_numpy().max() < len(rest))


def reason_to_leave_out(values: pl.Series) -> str | None:
    known = values.drop_nulls()
    if not len(known):
        return "empty"
    if values.dtype != pl.String:
        if known.min() == known.max() and len(known) == len(values):
            return "constant"
        return IDENTIFIER if values.dtype.is_integer() and _is_row_number(known) else None
    distinct = values.n_unique()
    if distinct == 1:
        return "constant"
    if len(known) >= _ENOUGH_ROWS and distinct > 0.5 * len(known):
        if is_prose(known):
            return FREE_TEXT
        if distinct > 0.95 * len(known):
            return IDENTIFIER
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
