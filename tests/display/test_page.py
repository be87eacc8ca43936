import subprocess
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure

from bouton.display.page import Facts, Page, PageTable, Picture, Section, rows_of
from bouton.display.style import canvas, legend, short

AWKWARD = ["<script>", "$a_b$", r"$\nonsense{$", "_hidden", "降水量 & co"]


def draw_everywhere(ax, name):
    with canvas(ax, x=name, y=name) as ax:
        (line,) = ax.plot([0, 1], [0, 1])
        ax.set_xticks([0, 1], [name, name])
        legend(ax, [(line, name)])


@pytest.mark.parametrize("name", AWKWARD)
def test_text_stays_text_in_every_part_of_a_page(name):
    picture = Picture(name, name, lambda ax: draw_everywhere(ax, name))
    blocks = [name, Facts([(name,) * 3]), PageTable([name], [[name]], "l", name, name), picture]
    html = Page(name, name, [Section(name, blocks)], [name]).html()
    escaped = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert "<script" not in html
    # A picture with a row to itself is drawn for narrow screens and for wide ones.
    assert html.count(f">{escaped}</text>") == 2 * 5
    assert html.count(escaped) == 2 * 5 + 15


def test_facts_fill_their_rows_evenly():
    assert [Facts([("", "", "")] * n).across for n in (0, 1, 6, 7, 9, 13)] == [1, 1, 6, 4, 5, 5]


def test_only_figures_of_about_one_height_share_a_row():
    usual, tall = Picture("", "", print), Picture("", "", print, (4.7, 8))
    few, dozen = (PageTable(["a"], [["b"]] * rows) for rows in (2, 11))
    wide = PageTable(["a"], [["b"]] * 11, wide=True)
    expected = [[usual, usual], [usual], ["text"], [few], [usual, dozen], [wide], [usual], [tall]]
    assert rows_of([block for row in expected for block in row]) == expected


def test_drawing_leaves_the_users_settings_alone_and_needs_none_of_them():
    picture = Picture("A", "B", lambda ax: draw_everywhere(ax, "$x$"))
    plain = picture.svg()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = dict(matplotlib.rcParams)
        assert picture.svg() == plain
        draw_everywhere(Figure().add_subplot(), "x")
        assert dict(matplotlib.rcParams) == before


def test_a_page_needs_no_pyplot():
    program = (
        "import sys; from bouton.display.page import *\n"
        "Page('A', '', [Section('B', [Picture('C', 'D', lambda ax: ax.plot([1]))])]).html()\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_long_labels_keep_both_ends():
    assert short("temperature of the north wall, sensor 12", 18) == "temperature…sor 12"
    assert short("two\nlines") == "two lines"
