"""The sizes past which a table is refused."""

from bouton.core.checks import require_memory
from bouton.core.errors import InputError

MOST_COLUMNS = 50_000
LONGEST_CELL = 1_000_000  # Bytes of UTF-8.
MOST_UNPACKED_BYTES = 8 * 10**9
# A cell costs a 16-byte view of its text, and 8 bytes as a number.
_BYTES_PER_CELL = 24


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "If its rows and columns are swapped, transpose it."
        )
    what = f"{name}, with {rows:,} rows of {columns:,} columns,"
    require_memory(rows * columns * _BYTES_PER_CELL, what, "Use a part of it.")


def check_bytes(name: str, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        limit = f"{MOST_UNPACKED_BYTES / 1e9:g} GB"
        raise InputError(f"{name} is over the limit of {limit} unpacked. Use a part of it.")
    # The bytes, their cells and the typed columns are all held at once.
    require_memory(4 * size, f"Reading {name}", "Use a part of it.")


def long_cell(place: str) -> InputError:
    return InputError(
        f"{place} has a cell over the limit of {LONGEST_CELL:,} bytes. "
        "Shorten it, or look there for a quote that is never closed."
    )
