"""Names for files that the user did not name. They never replace one that exists."""

from itertools import count
from pathlib import Path


def free_name(stem: str, suffix: str = "") -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def named_after(data: str, suffix: str) -> str:
    """In the current folder: `tables/houses.csv.gz` gives `houses` and the suffix."""
    stem = Path(Path(data).name.removesuffix(".gz")).stem.lstrip("-.")
    return free_name(stem or "model", suffix)
