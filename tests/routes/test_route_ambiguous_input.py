"""Input that could be misread in silence is read rightly, named in a notice, or refused."""

import json

import numpy as np
import pytest

import bouton

LATITUDES, LONGITUDES = np.random.default_rng(0).uniform([47, 8], [48, 9], (7, 2)).round(4).T
POINTS = np.random.default_rng(1).random((7, 2)) * 900


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("where", "{lat}, {lon}"),
        ("where", "({lat} {lon})"),
        ("geometry", "POINT ({lon} {lat})"),
        ("LatLng", "{lat};{lon}"),
        ("lon, lat", "[{lon},{lat}]"),
    ],
)
def test_one_column_may_hold_both_coordinates(name, form, caplog):
    cells = [form.format(lat=a, lon=b) for a, b in zip(LATITUDES, LONGITUDES, strict=True)]
    found = bouton.route({"stop": list("abcdefg"), name: cells, "load": range(7)})
    assert found.length == bouton.route({"lat": LATITUDES, "lon": LONGITUDES}).length
    assert sorted(found.names) == list("abcdefg")
    assert f"{name!r} is read as" in caplog.text
    with pytest.raises(bouton.InputError, match=r"row 3.*not a pair"):
        bouton.route({name: [*cells[:2], "unknown", *cells[3:]]})


def test_pairs_beyond_degrees_lie_on_a_plane_and_postcodes_are_none():
    cells = [f"{x}, {y}" for x, y in POINTS]
    assert bouton.route({"position": cells}).length == bouton.route(POINTS).length
    with pytest.raises(bouton.InputError, match="no columns x and y"):
        bouton.route({"postcode": ["114 55", "211 20", "411 03"]})


@pytest.mark.parametrize("order", [1, -1])
def test_bare_pairs_that_may_be_degrees_get_a_notice(order, caplog):
    bouton.route(POINTS)
    bouton.route(POINTS / 900)
    assert "latitude" not in caplog.text
    bouton.route(np.column_stack([LATITUDES, LONGITUDES + 130][::order]))
    assert "latitude" in caplog.text


def test_a_number_that_is_another_places_name_gets_a_notice(caplog):
    x, y = POINTS.T
    bouton.route({"id": range(7), "x": x, "y": y}, start=3)
    assert bouton.route({"id": range(1, 8), "x": x, "y": y}, start="3").order[0] == 2
    assert "means" not in caplog.text
    assert bouton.route({"id": range(1, 8), "x": x, "y": y}, start=3).order[0] == 3
    assert "3 means '4'" in caplog.text


@pytest.mark.parametrize("section", ["EDGE_DATA_SECTION", "GTSP_SET_SECTION"])
def test_a_tsplib_section_that_changes_the_problem_is_refused(tmp_path, section):
    lines = ["DIMENSION: 2", "EDGE_WEIGHT_TYPE: EUC_2D", "NODE_COORD_SECTION", "1 0 0", "2 3 4"]
    (path := tmp_path / "two.tsp").write_text("\n".join([*lines, section, "1 2", "-1"]))
    with pytest.raises(bouton.InputError, match=section):
        bouton.route(path)


def test_geojson_has_null_for_infinity(tmp_path):
    stops = {"lat": LATITUDES[:3], "lon": LONGITUDES[:3], "load": [-np.inf, np.nan, 2]}
    bouton.route(stops).save(path := tmp_path / "route.geojson")
    _, *points = json.loads(path.read_text())["features"]
    assert {point["properties"]["load"] for point in points} == {None, 2}


@pytest.mark.parametrize("scale", [1e-100, 1e-160, 1e-300, 1e-320])
def test_tiny_lengths_are_right_or_refused(scale):
    wanted = bouton.route(POINTS).length * scale
    matrix = np.linalg.norm(POINTS[:, None] - POINTS, axis=2)
    for given in {"places": POINTS * scale}, {"distances": matrix * scale}:
        try:
            assert bouton.route(**given).length == pytest.approx(wanted, rel=1e-4, abs=0)
        except bouton.InputError as error:
            assert scale < 1e-100 and "power of ten" in str(error)  # noqa: PT017, PT018


def test_options_beyond_the_machines_numbers_are_named(tmp_path):
    with pytest.raises(bouton.InputError, match="cooling_rate"):
        bouton.route(POINTS, "anneal", cooling_rate=1e-300)
    with pytest.raises(bouton.InputError, match="skip-lines"):
        bouton.route(tmp_path / "stops.csv", skip_lines=10**20)
