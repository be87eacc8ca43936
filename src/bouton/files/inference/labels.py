"""Labels that differ only in case or spacing are one label."""

from typing import TypeVar

import polars as pl

Text = TypeVar("Text", pl.Expr, pl.Series)

_TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0"), False),
}
_PAIRS = (("no", "yes"), ("n", "y"), ("false", "true"))


def label_key(text: Text, keep_case: bool = False) -> Text:
    """What two spellings of one label have in common. `keep_case` comes from the reading."""
    if isinstance(text, pl.Expr) or text.str.contains(r"[^ -~]|  |^ | $").any():
        text = text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
        text = text.str.replace_all("\u2019", "'", literal=True)  # As autocorrect curls it.
    return text if keep_case else text.str.to_lowercase()


def truth_values(text: pl.Series) -> pl.Series:
    """True for yes, Y, TRUE or 1, false for their opposites, and null for anything else."""
    return label_key(text).replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)


def no_and_yes(text: pl.Series) -> tuple[str, str] | None:
    """The two words of a yes/no column, in lower case."""
    if len(text) > 50:
        return None
    keys = set(label_key(text.drop_nulls()))
    return next((pair for pair in _PAIRS if keys == set(pair)), None)


def case_tells_apart(text: pl.Series, counts: pl.Series) -> bool:
    """Whether case is the data, as in an alphabet or in AA, Aa and aa, and not careless typing."""
    if not (text.str.len_chars() <= 2).all():
        return False
    labels = pl.DataFrame({"text": text, "rows": counts}).drop_nulls().group_by("text").sum()
    keys = labels.group_by(label_key(pl.col("text"))).agg(
        spellings=pl.len(), rarer=pl.col("rows").sum() - pl.col("rows").max(), rows=pl.sum("rows")
    )
    shared = keys.filter(pl.col("spellings") > 1)
    is_alphabet = shared.height >= 6 and (shared["text"].str.len_chars() == 1).all()
    is_only_difference = keys.height == shared.height == 1 and keys["text"][0] not in _TRUTHS
    return (is_alphabet or is_only_difference) and 4 * shared["rarer"].sum() >= shared["rows"].sum()


def unify(text: pl.Series, counts: pl.Series, keep_case: bool) -> pl.Series:
    """Each label in the commonest of its spellings."""
    keys = label_key(text, keep_case)
    if keys.equals(text) or keys.n_unique() == len(keys):
        return text
    frame = pl.DataFrame({"text": text, "key": keys, "rows": counts})
    frame = frame.with_columns(pl.col("rows").sum().over("text"))
    commonest = pl.col("text").sort_by("rows", "text", descending=[True, False]).first()
    return frame.select(commonest.over("key")).to_series()
