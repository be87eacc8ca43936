"""Date windowing: which hundred years the two-digit years of a column stand for."""

from functools import cache
from itertools import pairwise

import polars as pl

from bouton.files.inference.raw_column import RawColumn


def choose_century(column: RawColumn, written: pl.Series, parsed_from: int) -> int | None:
    """The window's first year, for years as they are written. None if `parsed_from` reads alike."""
    years = {int(year): len(year) for year in written.drop_nulls().unique()}
    if not (short := sorted(year for year, digits in years.items() if digits == 2)):
        return None
    full = years.keys() - set(short)
    given = column.options.century_start or (column.trained and column.trained.century_start)
    start = given or (
        century_around((min(full) + max(full)) / 2) if full else _shortest_span(short)
    )
    chosen = [start + (year - start) % 100 for year in short]
    if not given:
        column.notify(
            "has two-digit years, which were read as {low} to {high}. If that is wrong, use "
            "--century-start {argument}.",
            argument=column.argument("YEAR"),
            low=min(chosen),
            high=max(chosen),
        )
    return None if all(0 <= year - parsed_from < 100 for year in chosen) else start


def century_around(year: float) -> int:
    return min(max(round(year) - 50, 1000), 9900)


@cache
def full_years(century_start: int) -> dict[str, str]:
    return {str(year)[2:]: str(year) for year in range(century_start, century_start + 100)}


def _shortest_span(years: list[int]) -> int:
    """Start after the widest gap in the sorted years, with the span's middle in 1950 to 2049."""
    gaps = pairwise([years[-1] - 100, *years])
    last, first = max(gaps, key=lambda gap: gap[1] - gap[0])
    half_span = (last + 100 - first) // 2
    return 1950 + (first + half_span - 1950) % 100 - half_span
