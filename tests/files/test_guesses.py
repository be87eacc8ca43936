"""What text leaves open is settled from evidence and told, or else the reader stops."""

from datetime import date, datetime

import pytest
from shells import arguments_from

from bouton import InputError
from bouton.core.shell import quote
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import read
from bouton.files.targets import require_clear_target
from bouton.forecasting.data.layout import read_time_series
from bouton.forecasting.options import TimeSeriesOptions
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions


def column(cells, name="x", trained_on=None, **options):
    """The values, and the notices as one text."""
    expected = None
    if trained_on:
        expected = {name: ColumnSchema.from_json(read({name: trained_on}).schema[name].to_json())}
    table = read({name: cells}, ReadOptions(**options), expected)
    return table.frame[name].to_list(), " ".join(map(str, table.notices))


def years(digits, **options):
    days, said = column([f"1/31/{year:02}" for year in digits], **options)
    return [day.year for day in days], said


@pytest.mark.parametrize(
    "full",
    [[1952, 1967], [1931, 1950, 1970, 1985, 2004], [1998, 2003], [2024, 2054], [2024], [1969]],
)
def test_two_digit_years_take_the_shortest_span(full):
    found, said = years([year % 100 for year in full])
    assert found == full
    assert f"{full[0]} to {full[-1]}" in said


def test_the_century_comes_from_an_option_full_years_or_training():
    assert years([24, 25], century_start=1900) == ([1924, 1925], "")
    assert column(["1/31/1921", "1/31/24"])[0][1].year == 1924
    assert years([40, 5], trained_on=["1/31/55", "1/31/68"]) == ([1940, 2005], "")
    assert years([24], trained_on=["1910-01-31"])[0] == [1924]
    released = {"x": ColumnSchema.from_json({"kind": "date", "date_order": "mdy"})}
    assert read({"x": ["1/31/55"]}, expected=released).frame["x"][0].year == 2055


def test_months_with_a_year_are_dates_and_those_with_a_day_are_not():
    for cells in ["2019 Nov", "2019 Dec"], ["Nov-19", "Dec-19"], ["2019-Nov", "December 2019"]:
        assert column(cells)[0] == [date(2019, 11, 1), date(2019, 12, 1)]
    days = ["Nov-29", "Nov-30", "Dec-01", "Dec-02"]
    assert column(days)[0] == days


def test_day_numbers_under_a_name_of_dates():
    for name in "date", "order_date", "DateOfSale", "Lieferdatum":
        found, said = column(["45322", "?", "45323"], name)
        assert found == [date(2024, 1, 31), None, date(2024, 2, 1)]
        assert "--as-number" in said
    assert column([45322.75], "date")[0] == [datetime(2024, 1, 31, 18)]
    assert column([45322], "date", trained_on=["2023-05-06"])[0] == [date(2024, 1, 31)]
    assert column([45322], date_order="x=ymd")[0] == [date(2024, 1, 31)]
    assert column([45322], "date", as_number="date")[0] == [45322]
    for name, numbers in [
        ("salary", [45322]),
        ("sales_to_date", [45322]),
        ("updates", [45322]),
        ("date", [19753]),
        ("date", [45322, 7]),
    ]:
        assert column(numbers, name)[0] == numbers


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,248.5 kg", "998KG", "?"], [1248.5, 998, None], "kg"),
        (["61,5 m²", "80 m2"], [61.5, 80], "m²"),
        (["-3.5°C", "12 °C", "0"], [-3.5, 12, 0], "°C"),
        (["1 year", "3 years"], [1, 3], "yr"),
        ([f"{n} km/h" for n in range(900)], list(range(900)), "km/h"),
    ],
)
def test_one_unit_makes_numbers(cells, values, unit):
    found, said = column(cells)
    assert found == values
    assert f"numbers in {unit}" in said


@pytest.mark.parametrize(
    "cells",
    [
        ["12A", "14A", "3A"],
        ["1980s", "1990s"],
        ["1st", "2nd"],
        ["4G", "5G"],
        ["3 kg", "5 lb"],
        ["3 mW", "5 MW"],
        ["1 year", "2 years"] * 9 + ["10+ years"],
    ],
)
def test_codes_and_mixed_units_stay_labels(cells):
    assert column(cells)[0] == cells


def test_a_later_table_keeps_to_the_unit():
    assert column(["7 Kg", "8"], trained_on=["1 kg", "2 kg"]) == ([7, 8], "")
    assert column(["7 EUR"], trained_on=["1 €"]) == ([7], "")
    for training, later in ("1 kg", "7 lb"), ("1 €", "$7"), ("1 kg", "$7"):
        with pytest.raises(InputError, match=r"at training, but now has .*\(row 3\)"):
            column([training, training, later], trained_on=[training])


@pytest.mark.parametrize("name", ["age", "Owner's age", "R&D"])
def test_a_suggested_option_can_be_pasted_into_the_shell(name):
    _, said = column(["1/31/24"], name)
    option = said.partition(" use ")[2].removesuffix(".")
    assert arguments_from(f"bouton {option}") == ["--century-start", f"{name}=YEAR"]


def test_mixed_currencies_are_told():
    assert "mixes NOK and SEK" in column(["5 SEK", "7 NOK"])[1]
    assert not column(["5 €", "7 EUR"])[1]


def test_a_point_that_may_mark_thousands(read_text):
    shown = read_text("a,b\nx,1.200\ny,980\n")
    assert (shown.frame["b"][0], "read as 1200" in str(shown.notices[0])) == (1200, True)
    for text in "a;b\nx;25.461\ny;3.187\n", "a;b\nx;1.201\ny;980\n":
        with pytest.raises(InputError, match=r"whose point may mark.*--decimal"):
            read_text(text)
        assert read_text(text, decimal="comma").frame["b"][0] > 1000
        assert read_text(text, decimal="point").frame["b"][0] < 1000
    for text in "a;b\n0.5;25.461\n", "a;b\n65556;25.461\n7679;3.187\n", "a,b\nx,25.461\n":
        assert read_text(text).frame["b"][0] == 25.461
    later = read_text("a;b\nx;25.461\n", after=read_text("a;b\nx;2.5\n"))
    assert "read as 25.461" in str(later.notices[0])


def test_customs_of_dates_are_told_or_refused():
    assert "read day first" in column(["01.02.2024"])[1]
    assert not column(["01.02.2024", "13.02.2024"])[1]
    with pytest.raises(InputError, match=r"'2024-01-31 19:00' \(row 2\) has none"):
        column(["2024-01-31 18:00+01:00", "2024-01-31 19:00"])


def test_a_sentinel_is_told_and_stops_a_target():
    cells = [3.5, -999, 1200, -999, 0]
    assert "-999 in 2 rows" in column(cells)[1]
    with pytest.raises(InputError, match=r"--missing .x=-999."):
        require_clear_target(read({"x": cells}), "x")
    for options in {"missing": -999}, {"as_number": "x"}:
        require_clear_target(read({"x": cells}, ReadOptions(**options)), "x")
    assert not column([-999, -999, -950, 40])[1]
    assert not column([199, 499, 999, 999])[1]


@pytest.mark.parametrize(
    "below",
    [
        "\nBy year\nmonth,a,b\n2023,1,2\n2024,3,4\n",
        "\nregion,low,high\nnorth,1,2\n",
        ",,\nTargets,,\nteam,goal,\nred,5,\n",
    ],
)
def test_a_second_table_is_left_out_and_named(read_text, below):
    table = read_text("month,a,b\n" + "".join(f"20240{n},{n},7\n" for n in range(1, 9)) + below)
    assert table.frame["a"].to_list() == list(range(1, 9))
    assert "as a second table" in str(table.notices[0])


def test_a_later_table_keeps_its_rows_of_blanks(read_text):
    training = read_text("a,b\n1,2\n")
    later = read_text("a,b\n,\n1,2\n\n,\n3,4\n,\n", after=training)
    assert later.frame["a"].to_list() == [None, 1, None, 3]


def test_a_cell_of_lines_with_separators_is_no_stray_quote(read_text):
    assert read_text('n,note\n5,"a\n,\n,"\n6,b\n').frame["note"].to_list() == ["a\n,\n,", "b"]


CODES = ["1", "2", "2", "3", "5"] * 20


def test_a_word_that_recurs_among_a_few_whole_numbers_is_a_label():
    values, said = column([*CODES, "U", "U"])
    assert values == [*CODES, "U", "U"]
    assert f"--as-number {quote('x')}" in said
    for typos in ["U"], ["U", "q"]:
        assert column([*CODES, *typos])[0][-1] is None
    assert column([*CODES, "U", "U"], as_number="x")[0][-3:] == [5, None, None]


def labelled(cells, task=None, **options):
    table = {"x": list(range(len(cells))), "y": cells}
    return read_labelled_table(
        table, "y", None, DataOptions(task=task), ReadOptions(**options), False
    )


def test_a_rare_letter_among_classes_is_a_class():
    assert labelled([*CODES, "U", "U"]).target.classes == (("1", "2", "3", "5", "U"),)


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        ([*CODES, "M", "M"], None),
        ([*map(str, range(12))] * 10 + ["U", "U"], None),
        (["1.1", "1.2", "2.1"] * 30 + ["U", "U"], "classification"),
    ],
)
def test_a_marker_that_may_be_a_class_stops_training(cells, task):
    with pytest.raises(InputError, match=r"if it is a class, --as-text .y."):
        labelled(cells, task)
    beside = {"x": list(range(len(cells)))}
    with pytest.raises(InputError, match="labels as a column"):
        read_labelled_table(beside, None, cells, DataOptions(task=task), ReadOptions(), False)
    assert cells[-1] in labelled(cells, task, as_text="y").target.classes[0]
    for settled in {"task": "regression"}, {"missing": cells[-1]}, {"as_number": "y"}:
        assert len(labelled(cells, **settled).y) == len(cells) - 2


def test_a_code_among_the_numbers_of_groups_or_series_keeps_its_rows_together():
    ids = [*map(str, range(100, 130)), "207a", "229b"]
    table = {
        "id": ids * 30,
        "day": [date(2024, 1, day) for day in range(1, 31) for _ in ids],
        "y": [k / 7 for k in range(30 * len(ids))],
    }
    groups = read_labelled_table(table, "y", None, DataOptions(group="ID"), ReadOptions()).groups
    assert len(set(groups)) == len(ids)
    layout, _ = read_time_series(table, "y", TimeSeriesOptions(series="id"), ReadOptions())
    assert layout.schema["id"].kind == "text"
    assert not read(table, key="id").notices


@pytest.mark.parametrize("cells", [["50-", "55-", "60-"], ["$10m", "$1.5m", "$900000"]])
def test_bands_and_abbreviated_amounts_stay_labels(cells):
    assert column(cells)[0] == cells


def test_days_that_count_from_1970_are_pointed_out():
    trained_on = ["2022-01-01", "2022-06-01"]
    assert "1952-01-07, long before" in column([19000], "date", trained_on)[1]
    assert column([44600], "date", trained_on) == ([date(2022, 2, 8)], "")
    assert column([19000], "date", ["1940-01-01", "1990-01-01"]) == ([date(1952, 1, 7)], "")


def test_labels_that_were_saved_as_floats_match_the_trainings():
    assert column(["3.0", "U", "2.5"], trained_on=[*CODES, "U", "U"])[0] == ["3", "U", "2.5"]
    assert column(["3.0"], trained_on=["3", "3.0", *"abcde"])[0] == ["3.0"]
