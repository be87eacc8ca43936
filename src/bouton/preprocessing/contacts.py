"""Recognise columns of e-mail addresses and phone numbers, which a saved model must not hold."""

import re

import polars as pl

_SAMPLE = 5000
_EMAIL = r"[\w.%+'-]+@[\w-]+(\.[\w-]+)*\.\p{L}{2,}\b"
_ADDRESS, _LONG_NUMBER = r"[^\s@]{1,64}@[^\s@]+\.[^\s@]+", r"\d(?:[ ()./-]{0,2}\d){6,}"
_EXTENSION = r"(?i)^tel:|\s*(x|ext\.?)\s*\d{1,6}$"
# Notations that amounts, dates, postcodes and product codes do not share, given 10 to 15 digits.
_PHONE_NOTATION = "|".join(
    (
        r"\(?\+[1-9][\d ()/-]+|\+[1-9]\d*(\.\d+){2,}",  # +44 20 7946 0958
        r"\(\d{2,5}\)[ -]?\d[\d .-]+",  # (020) 7946 0958
        r"((00)?1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}",  # 202-555-0143
        r"0[1-9]\d{0,3}([ /]\d{2,8}){1,4}|0[1-9](\.\d\d){4}",  # 020 7946 0958
        r"0[1-9]\d?-\d{3,4}-\d{4}",  # 090-1234-5678
    )
)
_NAME = r"(^|[\W_])({})([\W_]?(number|num|nummer|no|nr|home|work|mobile))?[\W_\d]*$"
_PHONE_NAME = re.compile(_NAME.format(r"\w*phone|tel|tel[eé]fon[eo]?|fax|msisdn|whatsapp"))
# These may head counts or amounts too, which seldom have as many digits as a mobile number.
_MOBILE_NAME = re.compile(_NAME.format("mobile?|cell|celular|contact|caller"))


def holds_contacts(values: pl.Series, written: pl.Series | None = None) -> bool:
    """`written` is the cells as the source had them, since reading +12025550143 drops its sign."""
    if values.dtype == pl.String:
        text = _sample(values)
        # Nothing else looks like an address, so a minority of them is evidence enough.
        return _share(text, text.str.contains(_EMAIL)) > 0.2 or _are_phone_numbers(text)
    if not values.dtype.is_numeric():
        return False
    if written is not None and written.dtype == pl.String:
        text = _sample(written).alias(values.name)
        if text.str.starts_with("+").any():
            return _are_phone_numbers(text)
    if _fewest_bare_digits(values.name) is None:
        return False
    numbers = _sample(values).cast(pl.Float64)
    # Amounts have fractions, or else are mostly round.
    if (numbers % 1 != 0).any() or _share(numbers, numbers % 100 == 0) > 0.5:
        return False
    return _are_phone_numbers(numbers.cast(pl.UInt64, strict=False).cast(pl.String))


def mention_contacts(texts: pl.Series) -> pl.Series:
    """Which have an e-mail address, or a number in a phone's notation."""
    numbers = texts.str.extract(rf"(?:^|[^\w.-])({_PHONE_NOTATION})(?:$|[^\w-])")
    is_phone = numbers.str.count_matches(r"\d").is_between(10, 15)
    return (texts.str.contains(_EMAIL) | is_phone).fill_null(False)


def without_contacts(texts: pl.Series) -> pl.Series:
    """With no e-mail addresses, and with zeros for any number as long as a phone's."""
    texts = texts.str.replace_all(_ADDRESS, "@")
    rows = texts.str.contains(_LONG_NUMBER).arg_true()
    zeroed = (
        re.sub(_LONG_NUMBER, lambda n: re.sub(r"\d", "0", n[0]), text) for text in texts[rows]
    )
    return texts.scatter(rows, pl.Series(zeroed, dtype=pl.String))


def _are_phone_numbers(text: pl.Series) -> bool:
    numbers = text.str.strip_chars().str.replace_all(_EXTENSION, "")
    digits = numbers.str.count_matches(r"\d")
    is_phone = numbers.str.contains(f"^({_PHONE_NOTATION})$") & digits.is_between(10, 15)
    if fewest := _fewest_bare_digits(text.name):
        is_phone |= numbers.str.contains(r"^[+(\d][\d ()+./-]+$") & digits.is_between(fewest, 15)
    return _share(text, is_phone) > 2 / 3


def _fewest_bare_digits(name: str) -> int | None:
    """Where a column's name says that it holds phone numbers, they may have any notation."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return 7 if _PHONE_NAME.search(words) else 10 if _MOBILE_NAME.search(words) else None


def _sample(values: pl.Series) -> pl.Series:
    known = values.drop_nulls()
    return known.gather_every(1 + len(known) // _SAMPLE)


def _share(values: pl.Series, matches: pl.Series) -> float:
    """Of the rows or of the different values, as a word such as "none" may fill most rows."""
    found = values.filter(matches)
    return max(len(found) / len(values), found.n_unique() / values.n_unique()) if len(found) else 0
