"""What `bouton route` prints and writes."""

import json
import pickle
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from oracles import RESTORE, pickled_names

import bouton
from bouton.cli.main import main

ISLANDS = """name,lat,lon,leg
Suva,-18.14,178.44,007
Apia,-13.83,-171.76,008
<b>Nuku'alofa & $co_$,-21.14,-175.2,009
=Funafuti,-8.52,179.2,010
"""


@pytest.fixture
def islands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "islands.csv").write_text(ISLANDS)
    return "islands.csv"


def test_the_command_says_how_good_the_route_is_and_what_it_assumes(islands, capsys):
    assert main(["route", islands, "--start", "Apia", "--open"]) == 0
    printed = capsys.readouterr().out
    for words in "A path through 4 places, from Apia", "km, proved optimal", "straight lines":
        assert words in printed


def test_json_holds_the_record(islands, capsys):
    assert main(["route", islands, "--json", "--required", "Suva", "Apia"]) == 0
    record, tour = json.loads(capsys.readouterr().out), bouton.route(islands, required=[(0, 1)])
    assert (record["order"], record["length"]) == (tour.order.tolist(), tour.length)
    assert tour.length > bouton.route(islands).length


def test_the_table_keeps_the_rows_and_adds_legs(islands):
    assert main(["route", islands, "-o", "route.csv"]) == 0
    table, tour = pl.read_csv("route.csv", infer_schema=False), bouton.route(islands)
    assert table.columns == ["stop", "name", "lat", "lon", "leg", "leg_2", "running"]
    assert table["leg"].to_list() == [f"{7 + row:03}" for row in tour.order]
    running = table["running"].cast(float).to_numpy()
    assert np.append(running, tour.length) == pytest.approx(np.append(0, tour.legs).cumsum())
    assert not table["name"].str.starts_with("=").any()


def test_geojson_is_cut_at_the_date_line(islands, tmp_path):
    bouton.route(islands).save("route.geojson")
    line, *stops = json.loads((tmp_path / "route.geojson").read_text("utf-8"))["features"]
    parts = [np.array(part) for part in line["geometry"]["coordinates"]]
    assert len(parts) == 3
    assert all(abs(np.diff(part[:, 0])).max() < 10 for part in parts)
    assert parts[0][-1].tolist() == [180, parts[1][0, 1]]
    assert stops[0]["geometry"]["coordinates"] == [178.44, -18.14]


def test_gpx_and_tsplib_tours(islands, tmp_path):
    tour = bouton.route(islands)
    tour.save("route.gpx")
    points = ElementTree.parse("route.gpx").findall(".//{*}rtept")
    assert [point.findtext("{*}name") for point in points] == [*tour.names, "Suva"]
    assert points[0].attrib == {"lat": "-18.1400000", "lon": "178.4400000"}
    tour.save("route.tour")
    ids = (tmp_path / "route.tour").read_text().split("TOUR_SECTION")[1].split()
    assert ids == [*(str(row + 1) for row in tour.order), "-1", "EOF"]


def test_the_picture_crosses_the_date_line_the_short_way(islands):
    ax = bouton.route(islands).plot(Figure().add_subplot())
    assert np.ptp(ax.lines[0].get_xdata()) == pytest.approx(360 - 178.44 - 171.76)
    assert ax.xaxis.get_major_formatter()(185, 0) == "175°W"


@pytest.mark.parametrize("longitudes", [(-70.3, -70.6, -70.9), (-70.3, 10.0, 150.0)])
def test_a_narrow_map_keeps_its_width_and_its_words_apart(longitudes):
    tour = bouton.route({"lat": (-18.5, -33.4, -53.2), "lon": longitudes}, open=True)
    figure = Figure((4, 3), layout="constrained")
    ax = tour.plot(figure.add_subplot())
    figure.draw_without_rendering()
    assert ax.get_position().width > 0.5
    assert tour.verdict in ax.get_xlabel()
    assert not ax.xaxis.label.get_window_extent().overlaps(ax.get_legend().get_window_extent())


def test_the_report_shows_route_and_progress_and_keeps_names_as_text(islands, tmp_path):
    assert main(["route", islands, "--report", "route.html", "-o", "route.png"]) == 0
    page = (tmp_path / "route.html").read_text("utf-8")
    assert page.count('"picture"') == 2
    assert "<b>" not in page
    assert (tmp_path / "route.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("r.gpx", "no latitudes"),
        ("r.png", "no coordinates"),
        ("r.kml", ".geojson"),
        ("m.csv", "input"),
    ],
)
def test_an_output_that_cannot_be_made_is_refused(islands, tmp_path, capsys, output, message):
    (tmp_path / "m.csv").write_text("from,to,km\nA,B,1\n")
    assert main(["route", "m.csv", "-o", output]) == 2
    assert message in capsys.readouterr().err


def test_a_report_replaces_neither_the_route_nor_the_places(islands, capsys):
    assert main(["route", islands, "-o", "r.csv", "--report", "r.csv"]) == 2
    assert "both named" in capsys.readouterr().err
    with pytest.raises(bouton.InputError, match="replace the input"):
        bouton.route(islands).report(islands)


@pytest.mark.parametrize(
    ("length", "words"), [(100.801, "0.81%"), (100.0004321, "0.00044%"), (122.2, "23%")]
)
def test_the_verdict_rounds_up(islands, length, words):
    tour = replace(bouton.route(islands), length=length, bound=100, optimal=False)
    assert tour.verdict == f"at most {words} above the best possible"


def test_the_demo_races_every_method(tmp_path, capsys, few_frames):
    assert main(["demo", "cities", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    for words in "nearest", "climb", "anneal", "genetic", "swarm", "proved optimal":
        assert words in printed
    assert (tmp_path / "cities.html").exists()
    excess = dict(re.findall(r"^\W*(\w+) +[\d,.]+ +([\d.]+)%", printed, re.MULTILINE))
    assert float(excess["nearest"]) > float(excess["climb"]) > float(excess["anneal"]) + 1
    assert {gif.stem for gif in tmp_path.glob("*.gif")} == {f"cities-{name}" for name in excess}
    assert (tmp_path / "cities-methods.html").read_text("utf-8").count('"picture"') == 7


def test_a_small_routes_picture_shows_order_names_and_direction():
    corners = {"name": list("abcde"), "x": [0, 4, 0, 2, 4], "y": [0, 3, 3, 5, 0]}
    tour = bouton.route(corners)
    notes = tour.plot(Figure().add_subplot()).texts
    assert [own.get_text() for own in notes[:5]] == [f"{n + 1}. {tour.names[n]}" for n in range(5)]
    assert np.array_equal([own.xy for own in notes[:5]], tour.path[:5])
    arrows = np.array([np.subtract(own.xy, own.xyann) for own in notes[5:]]) @ [1, 1j]
    assert np.angle(arrows) == pytest.approx(np.angle(np.diff(tour.path, axis=0) @ [1, 1j]))


@pytest.mark.parametrize("text", [ISLANDS, "from,to,km\nA,B,1\nB,C,2\nC,A,4\n"])
def test_a_pickle_names_no_module_that_may_move(text, tmp_path):
    (tmp_path / "places.csv").write_text(text)
    tour = bouton.route(tmp_path / "places.csv")
    assert pickled_names(tour) == RESTORE
    back = pickle.loads(pickle.dumps(tour))
    assert back.table().equals(tour.table())
    assert back.places.distances.between(0, 1) == tour.places.distances.between(0, 1)
