"""Columns of every kind as training saw them, and cells that may stand in them later."""

import datetime as dt
import math

import numpy as np
from hypothesis import strategies as st

_DAYS = [dt.date(2023, 1, 1) + dt.timedelta(11 * row) for row in range(60)]
TRAINED = {
    "number": [row * 1.5 for row in range(60)],
    "comma": [f"1.{row:03},5 €" for row in range(60)],
    "share": [f"{row}%" if row % 9 else "M" for row in range(60)],
    "label": ["north", "South", "Côte d'Or", "old town"] * 15,
    "gaps": ["red", None, "blue", "?"] * 15,
    "letter": ["a", "A"] * 30,
    "code": ["00501", "10001", "02134"] * 20,
    "answer": ["yes", "no"] * 30,
    "flag": [True, False, False] * 20,
    "day": [f"{day:%d/%m/%Y}" for day in _DAYS],
    "moment": [f"{day} {day.day % 24:02}:30" for day in _DAYS],
    "weight": [f"{row} kg" for row in range(60)],
    "span": [dt.timedelta(hours=row) for row in range(60)],
    "birth_date": [f"{day:%d/%m}/{30 + row}" for row, day in enumerate(_DAYS)],
    "clock": [f"{row % 24}:{row:02}" for row in range(60)],
}
_MISSING = [None, math.nan, "", " ", "NA", "n/a", "?", "null", "M", "T", -9, "-9", "-9.0"]
_NUMBERS = [
    *(0, 7, 12.5, -0.0, 1e9, 1e-5, 1e-7, 1e16, math.inf, 2**63, 10**400, True, np.float32(0.5)),
    *("12", " 12.5 ", "1,5", "1,234", "1.234", "1.234,5", "1,234.5", "12,34,567", "1 234", "1e3"),
    *("$12", "12 €", "USD 3", "8.2%", "(300)", "300-", "−4", "\uff11", "٣", "inf", "1_0", "1\n%"),
    *("007", "9" * 25, "12 kg", "3 lb", "32:30:00", "abc", dt.timedelta(seconds=1.5)),
]
_LABELS = [
    "\uff15",
    *("north", "North ", "NORTH", "south", "old  town", "Co\u0302te d\u2019Or", "east", "EAST"),
    *("red", "Red", "a", "A", "501", "501.0", 501, 501.0, "yes", "Y", "TRUE", "f", "0", 1, False),
    *("ΟΔΟΣ", "İ", "\ud800", "{x}", "a\x1cb", dt.date(2024, 1, 2), dt.time(9, 30), b"north"),
]
_DATES = [
    *(dt.date(2023, 5, 6), dt.datetime(2023, 5, 6, 7, 8, 9, 123456), dt.date(2900, 1, 1)),
    *(dt.datetime(2023, 7, 1, 9, tzinfo=dt.timezone(dt.timedelta(hours=9))), 20230506),
    *(np.datetime64("2023-05-06"), "2023-05-06", "2023-02-30", "0000-01-01", "2023-05-06T07:08"),
    *("2023-05-06 07:08:09.123", "2023-05-06T07:08:09Z", "2023-05-06 23:59:60", "2023-05-06 24:00"),
    *("2023-05-06 07:08-03:30", "01/02/2023", "13/02/2023", "02/13/2023", "1.2.23", "23-02-01"),
    *("Sat, 6 May 2023 7:08 pm", "May 6th, 2023", "Sept 2023", "2023/05", "202305060708", "soon"),
    *("Jan-87", "1987 Feb", "1/31/55", 45322, "45322,75"),
]
_TIMES = [dt.time(9, 30, 1, 5), "9:30", "12:05 AM", "7:08:09.5 p.m.", "25:00", "9:61", "noon"]
_FAMILIES = {
    ("number", "comma", "share", "weight", "span"): _NUMBERS,
    ("label", "gaps", "letter", "code", "answer", "flag"): _LABELS,
    ("day", "moment", "birth_date"): _DATES,
    ("clock",): _TIMES,
}
COLUMNS = {name: cells + _MISSING for names, cells in _FAMILIES.items() for name in names}
MARKERS = {"missing": ["M", "-9"], "mark_value": ["T=0.5"]}
OPTIONS = st.sampled_from([{}, {}, MARKERS, {"decimal": "comma"}, {"date_order": "mdy"}])


def columns_of(rows):
    """A column from one family of cells, some of which are made up of that family's characters."""
    families = [st.sampled_from(cells + _MISSING) for cells in _FAMILIES.values()]
    families += [
        st.text("0123456789.,-% $e", max_size=7),
        st.from_regex(
            r"[0-3]?[0-9][-/.][01]?[0-9][-/.](20)?[0-9]{2}( [0-2][0-9]:30)?", fullmatch=True
        ),
        st.text("aAbB é\t", max_size=2),
        st.floats() | st.integers(),
    ]
    return st.sampled_from(families).flatmap(lambda c: st.lists(c, min_size=rows, max_size=rows))
