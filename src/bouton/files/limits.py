"""The sizes past which a table is refused."""

from bouton.core.checks import require_memory
from bouton.core.errors import InputError

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 1_000_000
MAX_UNPACKED_BYTES = 8 * 10**9
# A cell costs a 16-byte view of its text, and 8 bytes as a number.
_BYTES_PER_CELL = 24


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If its rows and columns are swapped, transpose it."
        )
    what = f"{name}, with {rows:,} rows of {columns:,} columns,"
    require_memory(rows * columns * _BYTES_PER_CELL, what, "Use a part of it.")


def check_bytes(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES / 1e9:g} GB"
        raise InputError(f"{name} is over the limit of {limit} unpacked. Use a part of it.")
    # The bytes, their cells and the typed columns are all held at once.
    require_memory(4 * size, f"Reading {name}", "Use a part of it.")


def long_cell_error(place: str) -> InputError:
    return InputError(
        f"{place} has a cell over the limit of {MAX_CELL_BYTES:,} bytes. "
        "Shorten it, or look there for a quote that is never closed."
    )
