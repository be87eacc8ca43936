import pytest

from bouton import InputError

CLEAN = {"name": ["ann", "bo b", "cy"], "x": [1.5, 2.0, 30.25], "n": [7, 80, 9]}
BODY = "ann,1.5,7\nbo b,2,80\ncy,30.25,9\n"
TEXT = "name,x,n\n" + BODY


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\r\n"),
        TEXT.replace(",", "\t"),
        TEXT.replace(",", " | "),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace("\n", ",,\n"),
        "name,x,n\n" + BODY.replace("\n", ",\n"),
        "sep=;\n" + TEXT.replace(",", ";"),
        "\n\n" + TEXT + "\n,,\n , ,\n",
        "Sales, by person\n\n" + TEXT,
        "Exported,2024-01-31\nBy,Ann\n\n" + TEXT,
        "# one, two, three, four\n# five\n" + TEXT,
        "who,measures,\n" + TEXT,
        "name,x,n\n,(m),(kg)\n" + BODY,
        "name,x,n\n,$,-\n" + BODY,
        "name,x,n\n,-,-\n" + BODY,
        TEXT + "\nSource: a survey\n",
        TEXT + "Total,33.75,96\n",
        "name,x,n\nann,1.5,7\n\nPart two\nname,x,n\nbo b,2,80\ncy,30.25,9",
        'name, x, n\n"ann", "1.5", 7\n"bo b", 2, 80\ncy, 30.25, 9',
        'name x n\nann 1.5 7\n"bo b" 2 80\ncy 30.25 9\n',
        "name      x   n\nann    1.50   7\nbo b   2.00  80\ncy    30.25   9\n",
        "| name | x | n |\n|---|---|---|\n|ann|1.5|7|\n|bo b|2|80|\n|cy|30.25|9|\n",
        "```csv\n" + TEXT + "```\n",
    ],
)
def test_a_layout_gives_the_clean_table(read_text, text):
    assert read_text(text).frame.to_dict(as_series=False) == CLEAN


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 3),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        ("?,M,1\n3,M,2\n4,M,2\n5,6,2\n5,7,2\n", ["column_1", "column_2", "column_3"], 5),
        ("p,x\ne,x\np,b\ne,b\n", ["column_1", "column_2"], 4),
        ("1,5;2,5\n3,5;4,25\n", ["column_1", "column_2"], 2),
        ('" a "," b "\n" 1.5 "," 2 "\n" 3 "," 4 "\n', ["a", "b"], 2),
        ("Sales, 2024\n\na|b\nMay 3, 2024|1\nMay 4, 2024|2\nMay 5, 2024|3\n", ["a", "b"], 3),
        ("Title\na,b\nred,x\nred,\nblue,\nblue,\nred,\nred,y\n", ["a", "b"], 6),
        ("from,to\nParis,Rome\nRome,Oslo\n", ["from", "to"], 2),
        ("land,2019,2020\nPeru,5,3\nChad,7,8\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", ["0", "1", "2"], 2),
        (",A,B\nA,0,5\nB,5,0\n", ["column_1", "A", "B"], 2),
        (",x\n0,0.5\n1,0.7\n", ["column_1", "x"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ('"two\nlines",b\n1,2\n', ["two lines", "b"], 1),
        ("x^2,^y$,*\n1,2,3\n", ["x^2", "^y$_", "*_"], 1),
        ("city\nNew York\nSan Jose\n", ["city"], 2),
        ("when\n2024-01-31 10:00\n2024-01-31 11:00\n", ["when"], 2),
        ("price\n1,5\n2,25\n", ["price"], 2),
        ("x\n1\n\n3\n\n", ["x"], 3),
        ("name,tags\nann,a;b\nbob,c;d\n", ["name", "tags"], 2),
        ('"x" "y"\n"1" 0.5 3\n"2" 0.7 4\n', ["column_1", "x", "y"], 2),
        ("name,x\nann,1\nbob,\n", ["name", "x"], 2),
        ("x,y\n1,2\n3,4\n?,\n", ["x", "y"], 3),
        ("name,10,20,30\na,1,5,2\nb,7,3,9\n", ["name", "10", "20", "30"], 2),
        ("id,5,3\n1,2,3\n2,7,1\n", ["id", "5", "3"], 2),
        ("name,x\nann,1\n\nbob,oops\ncy,3\ndi,4\ned,5\n", ["name", "x"], 5),
        ("1,2\n\n3,x\n4,5\n6,7\n", ["column_1", "column_2"], 4),
        ("By,Ann\nOn,2024-01-31\n\nname,x\nbo,1\ncy,2\n", ["name", "x"], 2),
        ("By,Ann\n\na,b,c\nred,big,x\nblue,small,y\n", ["a", "b", "c"], 2),
    ],
)
def test_names_and_rows(read_text, text, names, rows):
    frame = read_text(text).frame
    assert (frame.columns, frame.height) == (names, rows)


def test_a_gap_in_aligned_columns_shifts_nothing(read_text):
    frame = read_text("a    b    c\n1    2    3\n4         6\n7    8    9\n").frame
    assert frame.rows() == [(1, 2, 3), (4, None, 6), (7, 8, 9)]


def test_rows_are_named_by_their_lines(read_text):
    table = read_text('Title\na,b,c\n1,"x\ny",5\n\n2,z\n3,5" nail,6\n')
    assert table.frame.rows() == [(1, "x\ny", 5), (2, "z", None), (3, '5" nail', 6)]
    assert [table.row_name(i) for i in range(3)] == ["line 3", "line 6", "line 7"]
    assert "left out line 1 ('Title')" in str(table.notices[0])
    assert "fewer than 3 cells in line 6" in str(table.notices[-1])
    assert "fewer than 3 cells in lines 2, 3" in str(read_text("a,b,c\n1,2\n3,4\n").notices[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "more cells in line 3"),
        ("a,b\n" + "1,2\n" * 500 + "3,4,5\n", "more cells in line 502"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "more cells in lines 2, 3"),
        ("1,2\n3,4\n5,6,7\n8,9\n", "more cells in line 3"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2, opens a quote"),
        ('a,b\n1,"x\n2,y\n3,z"\n', "line 2, opens a quote"),
        ('a,b\n1,x\n2,"y', "line 3, opens a quote"),
        ("a b c\n1 2 3\n44 6\n7 88 9\n", "line 3, has 2 cells"),
        ('name,x\n"Smith, J",1\nLee, K,2\n', "more cells in line 3"),
        ("a,b\n", "no rows"),
        ("\n \n", "empty"),
        (",,\n,,\n", "no filled cells"),
        ("<!DOCTYPE html><p>Not found", "web page"),
    ],
)
def test_what_does_not_fit_is_refused_by_its_line(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_options_override_the_layout(read_text):
    assert read_text("5,3\n1,2\n", header=True).frame.columns == ["5", "3"]
    assert read_text("a,b\nc,d\n", header=False).frame.height == 2
    assert read_text("a:b\n1:2\n", separator=":").frame.rows() == [(1, 2)]
    table = read_text('odd "title,1,2\na,b\n1,2\n', skip_lines=1)
    assert (table.frame.columns, table.row_name(0)) == (["a", "b"], "line 3")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("a,b\n1,2\n,\n3,4\n", "line 3"),
        ("a,b\n1,2\n\n3,4\n , \n5,6\n", "lines 3, 5"),
        ("a,b\n,\n1,2\n3,4\n,\n", "lines 2, 5"),
        ("\na,b\n\n1,2\n3,4\n\n\n", None),
        ("Title,\n,\na,b\n1,2\n3,4\n,\nSource: a survey,\n", None),
    ],
)
def test_a_blank_row_that_may_be_data_is_named(read_text, text, place):
    found = [notice for notice in map(str, read_text(text).notices) if "no filled cell" in notice]
    assert [notice.partition("left out ")[2] for notice in found] == (
        [f"{place}, with no filled cell."] if place else []
    )
