"""Tables are saved in random styles by the standard library, and read back."""

import csv
import datetime as dt
import gzip
import io
from contextlib import suppress
from functools import cache

import polars as pl
import pytest
import xlsxwriter
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from bouton import InputError
from bouton.files.output import write_table
from bouton.files.table import read

LABELS = ["red", "New York", "Zürich", "a, b", "x;y", 'the "best"', "it's", "two\nlines"]
CELLS = {
    "amount": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "count": st.integers(0, 999),
    "kind of thing": st.sampled_from(LABELS),
    "day": st.dates(dt.date(1970, 1, 1), dt.date(2060, 1, 1)),
}
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
        "currency": st.sampled_from(["{}", "${}", "{} €"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"]),
        "missing": st.sampled_from(["", "?", "n/a", "#N/A"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "padding": st.sampled_from(["{}", " {} "]),
        "above": st.sampled_from([[], [["Report"]], [["Sales, by day"], []], [[], []]]),
        "gap": st.sampled_from([[], [[]], [["", ""]]]),
        "pack": st.sampled_from([bytes, gzip.compress]),
    }
)


@st.composite
def tables(draw):
    names = draw(st.permutations(list(CELLS)))[: draw(st.integers(2, 4))]
    full = st.tuples(*(CELLS[name] for name in names))
    gappy = st.tuples(CELLS[names[0]], *(st.none() | CELLS[name] for name in names[1:]))
    return names, [draw(full), *draw(st.lists(gappy, max_size=8)), draw(full)]


def save(names, rows, style):
    def spell(value):
        if isinstance(value, float):
            marks = dict(zip(b",.", style["marks"], strict=True))
            return style["currency"].format(f"{value:,.2f}".translate(marks))
        if isinstance(value, dt.date):
            return value.strftime(style["date"])
        return style["missing"] if value is None else str(value)

    lines = [[style["padding"].format(spell(value)) for value in row] for row in [names, *rows]]
    text = ""
    for line in [*style["above"], *lines[:2], *style["gap"], *lines[2:], *style["gap"]]:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=style["separator"], quoting=style["quoting"]).writerow(line)
        text += buffer.getvalue().removesuffix("\r\n") + style["end"]
    return style["pack"](text.encode(style["encoding"]))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("styles") / "table.csv"


@settings(max_examples=300)
@given(tables(), STYLES)
def test_any_style_gives_the_same_table(path, table, style):
    names, rows = table
    path.write_bytes(save(names, rows, style))
    days = [cell for row in rows for cell in row if isinstance(cell, dt.date)]
    is_open = all(day.day <= 12 for day in days) and any(day.day != day.month for day in days)
    years = [day.year for day in days] or [2000]
    # Two digits cannot say more than this of their century.
    assume("%y" not in style["date"] or (max(years) - min(years) < 50 and max(years) < 2050))
    if is_open and "/" in style["date"]:
        with pytest.raises(InputError, match="--date-order"):
            read(path)
    else:
        frame = read(path).frame
        assert (frame.columns, frame.rows()) == (names, rows)
        assert read(frame).frame.equals(frame)


@given(st.lists(st.text("=+-@'\t\r\n\",1a ", min_size=1), min_size=1, max_size=5))
@example(["\n,\n,"])
@example(["a\n6,a\n7,a"])
def test_written_text_is_read_back_unchanged(path, cells):
    frame = pl.DataFrame({"n": range(5, 5 + len(cells)), "=text": cells})
    write_table(frame, path)
    assert read(path, expected=read(frame[:0]).schema).raw["=text"].to_list() == cells


@cache
def sound_file(form):
    frame = pl.DataFrame(
        {"a": [1.5, None, 3], "b": ["x, y", "é", "z"], "c": [dt.date(2024, 1, 31)] * 3}
    )
    buffer = io.BytesIO()
    if form == "xlsx":
        with xlsxwriter.Workbook(buffer) as book:
            book.set_properties({"created": dt.datetime(2024, 1, 31)})
            frame.write_excel(book)
    else:
        getattr(frame, f"write_{form.removesuffix('.gz')}")(buffer)
    return gzip.compress(buffer.getvalue(), mtime=0) if form.endswith(".gz") else buffer.getvalue()


@pytest.mark.parametrize("form", ["csv", "csv.gz", "ndjson", "parquet", "xlsx"])
@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), max_size=4),
    st.floats(0, 3),
)
def test_damaged_bytes_give_a_table_or_an_input_error(path, form, edits, kept):
    content = bytearray(sound_file(form))
    for place, length, patch in edits:
        start = int(place * len(content))
        content[start : start + length] = patch
    path.write_bytes(content[: int(kept * len(content))])
    with suppress(InputError):
        table = read(path)
        assert table.frame.shape == table.raw.shape


def test_control_characters_alone_are_no_table(path):
    path.write_bytes(b"\x1f")  # What is left of a gzip file that was cut after one byte.
    with pytest.raises(InputError, match="no filled cells"):
        read(path)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*",,;\t|  \n\n\r\"#.-/:%$'a01", "12", "2024", "M", "é", "٣", "²"]))
)
def test_any_text_gives_a_table_or_an_input_error(path, pieces):
    path.write_bytes("".join(pieces).encode())
    with suppress(InputError):
        table = read(path)
        assert read(path, expected=table.schema).frame.width > 0
