import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from bouton import SelfOrganizingMap
from bouton.cli.main import main
from bouton.report import plots


@pytest.fixture
def flowers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = load_iris()
    iris.data[3, 2], iris.data[60, 0] = np.nan, 500
    frame = pl.DataFrame(iris.data, ["a", "b", "<i>$c_$", "d"], orient="row").fill_nan(None)
    frame.with_columns(species=iris.target_names[iris.target]).write_csv("iris.csv")
    return "iris.csv"


def test_a_table_is_mapped_saved_and_placed_again(flowers, capsys, tmp_path):
    words = ["map", flowers, "--label", "species", "--answers", "first.csv", "--report", "r.html"]
    assert main(words) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "setosa (100%)" in shown
    assert shown.split("Least fitting value ")[1].startswith("line 62 ")
    assert "a: 500.0" in shown
    assert main(["predict", "iris.bouton", flowers, "-o", "again.csv"]) == 0
    answers = pl.read_csv("again.csv")
    assert answers.equals(pl.read_csv("first.csv"))
    added = ["cell", "map_row", "map_column", "cluster", "unusualness", "filled_<i>$c_$"]
    assert answers.columns[5:] == added
    assert answers[added[-1]][3] == pytest.approx(1.5, abs=0.2)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (page.count('"picture"'), "<i>" in page) == (3 + 4, False)
    assert main(["predict", "iris.bouton", "again.csv", "-o", "third.csv"]) == 0
    assert pl.read_csv("third.csv")["cell_new"].equals(answers["cell"])


def test_inspect_gives_the_facts_of_training(flowers, capsys):
    assert main(["map", flowers, "--shape", "4x6", "--wrap", "--clusters", "3", "--json"]) == 0
    trained = json.loads(capsys.readouterr().out)
    assert (trained["shape"], trained["wrap"], len(trained["clusters"])) == ([4, 6], True, 3)
    assert main(["inspect", trained.pop("model"), flowers, "--json"]) == 0
    inspected = json.loads(capsys.readouterr().out)
    assert inspected.pop("scores").items() <= trained.items()
    assert inspected == trained


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--label specie", "Did you mean 'species'"),
        ("--shape 20", "such as 20x30"),
        ("-o rows.csv", "--answers"),
        ("--answers iris.csv", "iris.csv"),
        ("--label species --ignore a --ignore b --ignore <i>$c_$ --ignore d", "no column left"),
    ],
)
def test_mistakes_get_a_short_message(flowers, capsys, words, message):
    assert main(["map", flowers, *words.split()]) == 2
    assert message in " ".join(capsys.readouterr().err.split())


def test_the_command_needs_neither_scikit_learn_nor_matplotlib(flowers):
    code = (
        "import sys; from bouton.cli.main import main; main(['map', 'iris.csv']);"
        "sys.exit('sklearn' in sys.modules or 'matplotlib' in sys.modules)"
    )
    assert b"Saved" in subprocess.run([sys.executable, "-c", code], check=True, stdout=-1).stdout


@pytest.mark.parametrize(("grid", "sides"), [("hexagonal", 6), ("rectangular", 4)])
def test_drawn_units_share_a_side_with_their_neighbours_and_borders_run_there(grid, sides):
    som = SelfOrganizingMap((4, 5), grid=grid, clusters=3).fit(load_iris().data).map_
    ax = plots.u_matrix(som, Figure().add_subplot())

    def spots(vertices):
        return frozenset(map(tuple, vertices.round(6)))

    corners = [spots(path.vertices) for path in ax.collections[0].get_paths()]
    assert {len(own) for own in corners} == {sides}
    touching = [[a, b] for a, b in np.ndindex(20, 20) if len(corners[a] & corners[b]) == 2]
    assert touching == som.grid.links.T.tolist()
    cluster = som.division.of_cell
    borders = {corners[a] & corners[b] for a, b in touching if cluster[a] != cluster[b]}
    assert {spots(part[:2]) for part in ax.lines[0].get_xydata().reshape(-1, 3, 2)} == borders


def test_many_labels_are_written_on_their_units():
    frame = pl.DataFrame({"x": np.arange(240.0), "name": np.repeat(list("abcdefghijkl"), 20)})
    som = SelfOrganizingMap((1, 36), label="name").fit(frame)
    texts = sorted(plots.labels(som, Figure().add_subplot()).texts, key=lambda t: t.get_position())
    assert "".join(text.get_text() for text in texts) == "abcdefghijkl"


def test_the_demo_finds_the_three_grapes(tmp_path, capsys, few_frames):
    assert main(["demo", "map", "-o", str(tmp_path)]) == 0
    assert (tmp_path / "map-unfolding.gif").exists()
    shown = capsys.readouterr().out
    assert all(f"grape {kind} (9" in shown for kind in "ABC")


def test_a_folder_of_parts_is_placed_as_one_file_is(flowers, tmp_path, capsys):
    assert main(["map", flowers, "--label", "species", "--answers", "whole.csv", "--quiet"]) == 0
    (tmp_path / "parts").mkdir()
    # Only the second part has a gap.
    rows = pl.read_csv(flowers)
    for number, part in enumerate([rows[:2], rows[2:90], rows[90:]]):
        part.write_csv(f"parts/{number}.csv")
    assert main(["predict", "iris.bouton", "parts", "-o", "joined.csv"]) == 0
    assert pl.read_csv("joined.csv").equals(pl.read_csv("whole.csv"))
    assert main(["predict", "iris.bouton", flowers, "-o", "typed.parquet"]) == 0
    assert pl.read_parquet("typed.parquet")[rows.columns].equals(rows)


def test_a_folder_of_parts_gives_the_map_of_one_file(flowers, capsys, tmp_path):
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(pl.read_csv(flowers).iter_slices(50)):
        part.select(part.columns[:: -1 if number else 1]).write_csv(f"parts/{number}.csv")
    assert main(["map", flowers, "--answers", "one.csv"]) == 0
    assert main(["map", "parts", "--answers", "many.csv"]) == 0
    assert pl.read_csv("many.csv").equals(pl.read_csv("one.csv"))
    assert main(["inspect", "parts.bouton", "parts"]) == 0
    assert capsys.readouterr().out.count("line 12 of 1.csv") == 2
