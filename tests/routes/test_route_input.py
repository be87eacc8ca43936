"""Places as people write them, and the errors that name what is wrong."""

import gzip
import math
import warnings

import numpy as np
import pandas as pd
import pytest

import bouton
from bouton.core.notices import BoutonWarning
from bouton.routes.io import tsplib

CITIES = "name,lat,lon\nParis,48.857,2.352\nRome,41.903,12.496\nOslo,59.914,10.752\n"
# Its best round trip is A B C D, of length 10.
SQUARE = ["0,1,9,4", "1,0,2,9", "9,2,0,3", "4,9,3,0"]
MATRIX = np.array([row.split(",") for row in SQUARE], float)


@pytest.fixture
def route(tmp_path):
    def from_text(text, file="places.csv", **options):
        (tmp_path / file).write_text(text)
        return bouton.route(tmp_path / file, seed=0, **options)

    return from_text


def haversine(a, b):
    (lat, lon), (other_lat, other_lon) = np.radians([a, b])
    east = math.cos(lat) * math.cos(other_lat) * math.sin((lon - other_lon) / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(math.sin((lat - other_lat) / 2) ** 2 + east))


@pytest.mark.parametrize(
    "header",
    ["lat,lon", "Latitude,Longitude", "LAT,LNG", "stop_lat,stop_lon", "Lat (deg),Long (deg)"],
)
def test_latitude_and_longitude_are_found_by_name(route, header):
    tour = route(f"{header}\n-17.7,178.1\n-13.8,-172.1\n")
    assert tour.length == pytest.approx(2 * haversine((-17.7, 178.1), (-13.8, -172.1)))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,y\n0,0\n3,0\n3,4\n", {}),
        ("Name;X;Y\na;0,5;0\nb;3,5;0\nc;3,5;4\n", {}),
        ("5,0\n8,0\n8,4\n", {}),
        ("a,5,0\nb,8,0\nc,8,4\n", {}),
        ("x,y,z\n0,0,0\n2,4,4\n", {"z": "z"}),
        ("x,y,from,to\n0,0,8:00,9:00\n3,0,9:00,9:30\n3,4,8:00,9:30\n", {}),
        ("p,q,r\n7,0,0\n8,3,0\n9,3,4\n", {"x": "q", "y": "R"}),
    ],
)
def test_tables_of_x_and_y(route, text, options):
    assert route(text, **options).length == 12


def test_frames_dicts_and_records():
    frame = pd.DataFrame({"x": [0, 3, 3], "y": [0, 0, 4]})
    for source in frame, frame.to_dict("list"), frame.to_dict("records"):
        assert bouton.route(source).length == 12


@pytest.mark.parametrize(
    "lines",
    [
        SQUARE,
        ["A,B,C,D", *SQUARE],
        [",A,B,C,D", *(f"{name},{row}" for name, row in zip("ABCD", SQUARE, strict=True))],
        [f"{name},{row}" for name, row in zip("ABCD", SQUARE, strict=True)],
        ["from/to,D,C,B,A", "A,4,9,1,0", "B,9,2,0,1", "C,3,0,2,9", "D,0,3,9,4"],
        [",A,B,C,D", "A,-,1,9,4", "B,1,-,2,9", "C,9,2,-,3", "D,4,9,3,-"],
        [",A,B,C,D", "A,0,1,,4", "B,1,0,2,", "C,,2,0,3", "D,4,,3,0"],
        [",A,B,C,D", "A,0,1,inf,4", "B,1,0,2,x", "C,inf,2,0,3", "D,4,x,3,0"],
        [",A,B,C,D", "A,0", "B,1,0", "C,9,2,0", "D,4,9,3,0"],
        [",A,B,C,D", "A,,1,9,4", "B,,,2,9", "C,,,,3", "D,,,,"],
        [",A,B,C,D", "A", "B,1", "C,9,2", "D,4,9,3"],
        [",1,2,3,4", "1,,1,9,4", "2,,,2,9", "3,,,,3", "4,,,,"],
        ["0,0,9,5", "0,0,2,9", "0,0,0,3", "0,0,0,0"],
        [",1,2,3,4", *(f"{name},{row}" for name, row in enumerate(SQUARE, 1))],
        [",70,15,33,8", *(f"{n},{row}" for n, row in zip((70, 15, 33, 8), SQUARE, strict=True))],
    ],
)
def test_square_matrices(route, lines):
    tour = route("\n".join(lines) + "\n")
    assert tour.length == 10
    assert tour.order.tolist() in ([0, 1, 2, 3], [0, 3, 2, 1])


def test_a_labelled_frame_and_an_array_with_gaps_as_distances():
    matrix = MATRIX.copy()
    frame = pd.DataFrame(matrix, index=list("ABCD"), columns=list("ABCD"))
    assert bouton.route(distances=frame, start="C").names[0] == "C"
    matrix[matrix == 9] = np.nan
    assert bouton.route(distances=matrix).length == 10
    assert np.isnan(matrix).sum() == 4


@pytest.mark.parametrize(
    ("index", "columns"), [(None, None), ([*"ABCD"], [*"ABCD"]), ([5, 6, 7, 8], [*"5678"])]
)
def test_the_rows_of_a_pandas_matrix_are_matched_to_its_columns(index, columns):
    frame = pd.DataFrame(MATRIX, index, columns).iloc[[2, 0, 3, 1]]
    tour = bouton.route(distances=frame)
    assert tour.length == 10
    assert tour.names == [str(frame.index[row]) for row in tour.order]


def test_a_pandas_index_names_the_points():
    frame = pd.DataFrame([(0, 0), (3, 0), (3, 4)], index=[*"abc"])
    tour = bouton.route(frame, start="b", end="a")
    assert (tour.names, tour.length) == (["b", "c", "a"], 9)


@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (np.where(np.tri(4), MATRIX, np.nan), {}),
        (np.triu(MATRIX), {"one_way": False}),
        (MATRIX + np.tri(4), {"one_way": False}),
        (np.ma.masked_equal(np.where(MATRIX == 9, 0, MATRIX), 0), {}),
        (np.where(MATRIX == 9, np.finfo(float).max, MATRIX), {}),
    ],
)
def test_arrays_that_are_half_filled_or_masked(matrix, options):
    assert bouton.route(distances=matrix, **options).length == 10


def test_half_a_matrix_is_one_way_if_told(route):
    half = ",A,B,C\nA,0,1,2\nB,,0,3\nC,,,0\n"
    assert route(half, open=True).length == 3
    assert route(half, open=True, one_way=True).length == 4


def test_links_by_named_columns_with_numbers_for_places(route):
    links = "i,j,km\n1,2.0,1\n2,3.0,2\n3,4.0,3\n4,1.0,4\n1,3.0,closed\n"
    assert route(links, origin="i", destination="j", missing="closed").length == 10


def test_input_that_may_well_mean_something_else_gets_a_notice(route, caplog):
    def notices(call, *arguments, **options):
        caplog.clear()
        call(*arguments, **options)
        return caplog.text

    assert "is a free link" in notices(bouton.route, distances=np.where(MATRIX == 9, 0, MATRIX))
    assert "--no-one-way" in notices(bouton.route, distances=np.triu(MATRIX))
    assert "distances=" in notices(bouton.route, MATRIX[:3, :3])
    assert "--z" in notices(route, "x,y,z\n0,0,0\n3,4,12\n")
    assert "--longitude" in notices(route, "X,Y\n10.7,59.9\n5.3,60.4\n")
    assert not notices(route, "x,y\n10.7,0.2\n5.3,60.4\n")
    assert not notices(bouton.route, distances=MATRIX[[0, 0, 1, 2]][:, [0, 0, 1, 2]])


def test_links_listed_once_hold_both_ways_unless_told(route):
    links = "from,to,km\nA,B,1\nC,B,2\nc,A,4\n"
    assert route(links).length == 7
    with pytest.raises(bouton.InputError, match="cannot be reached"):
        route(links, one_way=True)


def test_one_way_links_are_driven_in_their_direction(route):
    links = "origin,destination,min\nA,B,9\nB,A,1\nB,C,9\nC,B,1\nC,A,9\nA,C,1\n"
    assert route(links).names == ["A", "C", "B"]
    assert route(links, start="B", end="A").length == 18


def test_places_are_found_by_name_or_row(route):
    assert route(CITIES).names[0] == "Paris"
    assert route(CITIES, start="oslo").names[0] == "Oslo"
    assert route(CITIES, start=1, end="0").names == ["Rome", "Oslo", "Paris"]
    assert route(CITIES, start="Rome", end="Rome").round_trip


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CITIES + "Bern,95,7.4\n", {}, "line 5: 'lat' is 95, outside -90 to 90"),
        (CITIES + "Bern,46.9,\n", {}, "line 5: 'lon' is empty"),
        (CITIES + "Bern,north,7.4\n", {}, "line 5.*'north'"),
        (CITIES, {"start": "Roma"}, "no place 'Roma'. Did you mean 'Rome'"),
        (CITIES, {"start": 3}, "no row 3"),
        (CITIES + "Rome,43.2,-75.5\n", {"end": "Rome"}, "2 places.*1 for line 3, 3 for line 5"),
        (CITIES, {"required": [(0, 1), (1, 2), (2, 0)], "open": True}, "closes a subtour"),
        (CITIES, {"start": 0, "open": True, "required": [(0, 1), (0, 2)]}, "more legs"),
        (CITIES, {"method": "climb", "population": 5}, "no use for population"),
        (CITIES, {"method": "aneal"}, "Did you mean 'anneal'"),
        (CITIES, {"secnds": 1}, "Did you mean 'seconds'"),
        (CITIES, {"seconds": 0}, "above 0"),
        (CITIES, {"cost": "lat"}, "Leave out --cost"),
        (CITIES, {"one_way": False}, "Leave out --no-one-way"),
        (CITIES, {"latitude": "lon"}, "'lon' would be both"),
        (CITIES, {"required": 5}, "pairs of places"),
        (CITIES, {"initial": 0}, "a list of places"),
        (",A,B\nA,0,1\nB,1,0\n", {"name": "A"}, "Leave out --name"),
        ("id,A,B,C\nA,0,1,2\nB,1,0,3\nB,2,3,0\n", {}, "line 4: an earlier row is called 'B'"),
        (",A,B,C,D\nA,0\nB,1,0\nC,9,2,0\nD,9,3,0\n", {}, "line 5 ends early"),
        ("from,to,m\nA,B,1\nB,C,1O\nC,A,2\n", {}, "line 3: 'm' is '1O', not a number"),
        ("from,to,m\nA,B,0:35\nB,C,1:10\n", {}, "line 2: 'm' is '0:35', not a number"),
        ("a,b\n1,2\n3,4\n5,7\n", {}, "--x and --y"),
        ("0,1,9,4\n1,0,2\n9,2,0,3\n4,9,3,0\n", {}, "line 2 ends early"),
        ("0,1,9,4\n1,0,2,9,5\n9,2,0,3\n4,9,3,0\n", {}, "line 2"),
        (",A,B\nA,0,1\nC,1,0\n", {}, "line 3: no column is called 'C'"),
        (",A,B\nA,0,-1\nB,1,0\n", {}, r"from 'A' \(line 2\) to 'B'.* is -1"),
        ("from,to,s,m\nA,B,1,2\n", {}, "several costs: 's', 'm'. Choose with --cost"),
        ("from,to,m\nA,B,1\nB,,2\n", {}, "line 3: 'to' is empty"),
        ("from,to,m\nA,B,1\nB,C,-2\n", {}, "line 3: 'm' is -2"),
        ("from,to,m\nA,B,1\nB,C,1\nC,A,1\nD,E,1\n", {}, r"'D' \(line 5\) cannot be.*spelling"),
        ("from,to,m\nA,B,1\nB,C,1\nC,A,1\nC,D,1\n", {}, r"'D' \(line 5\) is linked to only one"),
        ("from,to,m\nA,B,1\nA,C,1\nA,D,1\n", {"open": True}, r"there is no route.*line \d"),
    ],
)
def test_a_wrong_input_is_named(route, text, options, message):
    with pytest.raises(bouton.InputError, match=message):
        route(text, **options)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"distances": [[0, 1, 2], [1, 0], [2, 1, 0]]}, r"row 1 \(counting from 0\) has 2 values"),
        ({"distances": np.ones((2, 3))}, "square"),
        ({"places": np.ones((5, 5))}, "distances="),
        ({"places": [(0, 0), (1, None)]}, "row 1"),
        ({"places": np.array([0, 3, 3 + 4j])}, "complex"),
        ({"places": [(48, 2), (41, 12)], "latitude": 0}, "Leave out --latitude"),
        ({"places": np.arange(9), "method": "genetic", "tournament": 2**64}, "population"),
        ({"distances": pd.DataFrame(MATRIX[:3])}, "no square matrix"),
        ({"places": []}, "no places"),
        ({}, "either places or distances"),
        ({"places": np.arange(20_001), "method": "swarm"}, "up to 20,000"),
    ],
)
def test_a_wrong_array_is_named(source, message):
    with pytest.raises(bouton.InputError, match=message):
        bouton.route(**source)


def test_two_cliques_that_share_one_place_have_no_round_trip():
    matrix = np.full((21, 21), np.inf)
    matrix[:11, :11] = matrix[10:, 10:] = 1
    with pytest.raises(bouton.InputError, match=r"no route.*lacks a link from row"):
        bouton.route(distances=matrix, seed=0)


def test_a_place_at_zero_or_far_away_gets_a_warning(route):
    with pytest.warns(BoutonWarning, match=r"'Bern' \(line 5\) is at \(0, 0\)"):
        route(CITIES + "Bern,0,0\n")
    town = "name,lat,lon\n" + "".join(f"p{k},47.{k},-122.{k * 7 % 10}\n" for k in range(9))
    with pytest.warns(BoutonWarning, match=r"'lost' \(line 11\) is far from all others"):
        route(town + "lost,47.5,122.3\n")
    with warnings.catch_warnings(action="error"):
        route(town)
        bouton.route([(x, y) for x in range(3) for y in range(3)])


def problem(kind, section, count=2):
    return (
        f"NAME: t\nTYPE : TSP (by hand)\nDIMENSION: {count}\nEDGE_WEIGHT_TYPE : {kind}\n{section}"
    )


@pytest.mark.parametrize(
    ("kind", "second", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("EUC_3D", "1 2 2", 3),
        ("CEIL_2D", "1 1", 2),
        ("MAN_2D", "1.2 2.3", 4),
        ("MAN_3D", "1 2 3", 6),
        ("MAX_2D", "1.2 2.5", 3),
        ("MAX_3D", "1 2 7", 7),
        ("ATT", "30 40", 16),
        ("GEO", "0 -1.30", 167),
        ("GEO", "0 0", 1),
    ],
)
def test_tsplib_rules_of_distance(route, kind, second, distance):
    first = " ".join("0" for _ in second.split())
    text = problem(kind, f"NODE_COORD_SECTION\n1 {first}\n2 {second}\n EOF\n")
    assert route(text, "problem.txt").length == 2 * distance


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "99 1 2 3 1 99 4 5 2 4 99 6 3 5 6 99"),
        *((layout, "1 2 3\n4 5 6") for layout in ("UPPER_ROW", "LOWER_COL")),
        *((layout, "1 2 4 3 5 6") for layout in ("LOWER_ROW", "UPPER_COL")),
        *((layout, "0 1 2 3 0 4 5 0 6 0") for layout in ("UPPER_DIAG_ROW", "LOWER_DIAG_COL")),
        *((layout, "0 1 0 2 4 0 3 5 6 0") for layout in ("LOWER_DIAG_ROW", "UPPER_DIAG_COL")),
    ],
)
def test_tsplib_layouts_of_a_matrix(layout, numbers):
    text = problem("EXPLICIT", f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{numbers}", 4)
    found = tsplib.read_places("t", text).distances.between(np.arange(4)[:, None], np.arange(4))
    assert found.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def test_tsplib_fixed_edges_zipped_files_and_cut_files(route, tmp_path):
    corners = "NODE_COORD_SECTION\n1 0 0\n2 3 0\n3 3 4\n4 0 4\n"
    text = problem("EUC_2D", f"FIXED_EDGES_SECTION\n1 3\n-1\n{corners}", 4)
    (tmp_path / "t.tsp.gz").write_bytes(gzip.compress(text.encode()))
    assert bouton.route(tmp_path / "t.tsp.gz").length == 16
    with pytest.raises(bouton.InputError, match="holds 12 numbers, and DIMENSION 5 needs 15"):
        route(problem("EUC_2D", corners, 5), "cut.tsp")


def test_published_tours_measure_their_optima(shared):
    folder = shared / "data/tsplib"
    optima = dict(bouton.read_table(folder / "optima.csv")["name", "optimum"].iter_rows())
    files = sorted((folder / "tours").iterdir())
    assert len(files) == 32
    for file in files:
        name = file.name.split(".")[0]
        ids = file.read_text().split("TOUR_SECTION")[1].split("-1")[0].split()
        order = np.array(ids, int) - 1
        places = tsplib.read_places(name, (folder / f"tsp/{name}.tsp").read_text())
        assert places.distances.between(order, np.roll(order, 1)).sum() == optima[name], name
