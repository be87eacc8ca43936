"""Make the names of columns unique, and match them to the names that a model or option uses."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from bouton.core.notices import Notice, notice


def normalize_name(name: str | None) -> str:
    """Without the line breaks, doubled spaces and byte order marks that headers gather."""
    text = (name or "").replace("\ufeff", "").encode(errors="backslashreplace").decode()
    text = " ".join(unicodedata.normalize("NFC", text).split())
    # Polars would take these names for patterns.
    return text + "_" if text == "*" or (text.startswith("^") and text.endswith("$")) else text


def name_key(name: str | None) -> str:
    return normalize_name(name).casefold().replace("_", " ")


def as_words(name: str) -> str:
    """'order_date', 'OrderDate' and 'Order (date)' are all 'order date'."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def numbered(position: int) -> str:
    return f"column_{position + 1}"


def unique_names(given: Sequence[str | None], table: str) -> tuple[list[str], list[Notice]]:
    """The names and a notice of any change: a blank is column_3, a second 'a' is a_2."""
    wanted = [normalize_name(name) or numbered(i) for i, name in enumerate(given)]
    taken, seen = set(wanted), Counter[str]()
    names, renamed = [], []
    for name in wanted:
        seen[name] += 1
        unique = name
        if seen[name] > 1:
            while (unique := f"{name}_{seen[name]}") in taken:
                seen[name] += 1
            taken.add(unique)
            renamed.append(unique)
        names.append(unique)
    template = "{table}: repeated names became {names:list}."
    return names, [notice(template, table=table, names=renamed)] if renamed else []


def match_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """The present column that each wanted name means. Case, and _ for a space, may differ."""
    wanted, exact = list(dict.fromkeys(wanted)), set(present)
    found = {name: normalize_name(name) for name in wanted if normalize_name(name) in exact}
    used = set(found.values())
    free: dict[str, list[str]] = {}
    for column in present:
        if column not in used:
            free.setdefault(name_key(column), []).append(column)
    claims = Counter(name_key(name) for name in wanted if name not in found)
    for name in wanted:
        key = name_key(name)
        if name not in found and claims[key] == 1 and len(free.get(key, ())) == 1:
            found[name] = free[key][0]
    return found
