"""ONNX Runtime against `predict`, on tables with every kind of cell."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, reviews, sales

import bouton
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.members.network import NetworkMember
from bouton.preprocessing.kernels.encode import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
BRIEF = QUICK | {"epochs": 5}


def test_every_kind_of_column_and_of_step_agrees(serve, visits, visits_model):
    assert {step.kind for step in visits_model.intake.encoding.steps} == set(KINDS)
    served = serve(visits_model)
    found = served.agrees(visits_model, visits, visits["spent"].std())
    assert list(found) == ["prediction", "range_low", "range_high", "unseen"]
    assert [port.name for port in served.session.get_inputs()] == visits.columns[:-1]
    assert np.corrcoef(found["prediction"], visits["spent"])[0, 1] > 0.5
    assert served(visits[:1])["prediction"] == pytest.approx(found["prediction"][:1])
    assert served(visits[:0])["prediction"].shape == (0,)


def test_unseen_years_agree(serve):
    rng = np.random.default_rng(0)
    year = 2 * rng.integers(30, size=600)
    y = year + rng.normal(0, 3, 60)[year]
    model = bouton.train({"year": year, "x": rng.random(600), "y": y}, "y", effort="low", threads=1)
    assert any(step.kind == "code" and step.value for step in model.intake.encoding.steps)
    years = pl.DataFrame({"year": [*np.arange(-3, 63, 0.5), -1e308, 1e308, None], "x": 0.5})
    serve(model).agrees(model, years, y.std())


def test_cells_unlike_any_in_training_agree(serve, visits, visits_model):
    odd = visits[:6].with_columns(
        pl.Series("größe (m²)", [np.inf, -np.inf, 1e308, -1e308, 0.0, None]),
        town=pl.Series(["Paris", "Zürich", None, "東京", "東京", "東京"]),
        shop=pl.Series(["shop 1", "shop 1", "shop 1", "shop 999", "shop 1", "shop 1"]),
        ward=pl.Series([101.0, 100.5, -1e308, 1e308, np.inf, None]),
        day=pl.Series([dt.date(year, 3, 1) for year in (1, 1600, 1969, 1970, 2400, 9999)]),
        arrived=pl.Series([None] * 6, dtype=pl.Datetime),
        opens=pl.Series([None, dt.time(0), dt.time(23, 59, 59)] * 2),
    )
    found = serve(visits_model).agrees(visits_model, odd, visits["spent"].std())
    assert found["unseen"].tolist() == [True, False, False, True, False, False]


def test_the_graph_follows_whatever_members_the_model_has(serve, visits, visits_model):
    other = bouton.train(visits, "spent", **BRIEF | {"hidden": (7, 5, 3), "activation": "tanh"})
    networks = visits_model.ensemble.networks[0], *other.ensemble.networks[:2]
    head = replace(visits_model.ensemble.head, temperature=1.5)
    mixed = replace(visits_model, ensemble=Ensemble(tuple(map(NetworkMember, networks)), head))
    serve(mixed).agrees(mixed, visits, visits["spent"].std())


@pytest.mark.parametrize("families", ["trees", "linear,kernel", None])
@pytest.mark.parametrize(("table", "target"), [(houses(), "price"), (sales(), "dear")])
def test_every_family_agrees(serve, families, table, target):
    model = bouton.train(table, target, effort="low", families=families)
    serve(model).agrees(model, table, 100 if target == "price" else 1)


def test_each_spelling_of_training_is_known_and_no_other(serve, tmp_path):
    written = ["north"] * 3 + ["North", "NORTH ", "old town", "old town", "old  town", "?", "M"]
    table = houses(200).drop("garden").with_columns(district=pl.Series(written * 20))
    table.write_csv(tmp_path / "houses.csv")
    trained = bouton.train(tmp_path / "houses.csv", "price", missing="district=M", **BRIEF)
    trained.save(tmp_path / "houses.bouton")
    model = bouton.load(tmp_path / "houses.bouton")
    served = serve(model)
    assert not served.agrees(model, table, 150)["unseen"].any()
    district = served.contract["inputs"][-1]
    assert district["levels"] == ["north", "old town"]
    assert set(district["missing"]) == {"", "?", "M"}
    assert district["other_spellings"] == {
        "North": "north",
        "NORTH ": "north",
        "old  town": "old town",
    }
    others = served(table[[0, 0]].with_columns(district=pl.Series(["nOrth", "Mars"])))
    assert others["unseen"].all()
    assert others["prediction"][0] == others["prediction"][1]


def test_numbers_that_are_marks_mean_in_the_graph_what_they_were_declared_to(serve):
    table = houses(200).with_columns(
        depth=np.tile([-9, -1, 3, 5.5], 50), debt=np.tile([-9, 4], 100)
    )
    model = bouton.train(table, "price", missing="DEPTH=-9", mark_value="depth=-1=4", **BRIEF)
    served = serve(model)
    served.agrees(model, table, 150)
    depths = pl.Series([-9, None, -1, 4, -8.9], dtype=pl.Float64)
    found = served(table[[0] * 5].with_columns(depth=depths))["prediction"]
    assert found[0] == found[1] != found[4]
    assert found[2] == found[3]
    assert [port["missing"] for port in served.contract["inputs"][-2:]] == [[None, -9], [None]]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "UTC"])
def test_an_instant_is_read_off_the_clock_of_the_trainings_zone(serve, zone):
    def table(start, end, every):
        moments = pl.datetime_range(start, end, every, time_zone="UTC", eager=True)
        local = moments.dt.convert_time_zone(zone)
        return pl.DataFrame({"at": local, "load": local.dt.hour().cast(pl.Float64).sin()})

    model = bouton.train(table(dt.date(2020, 1, 1), dt.date(2021, 1, 1), "17h"), "load", **BRIEF)
    served = serve(model)
    served.agrees(model, table(dt.date(2031, 3, 29), dt.date(2031, 4, 7), "5m"), 0.7)
    served.agrees(model, table(dt.date(1950, 1, 1), dt.date(2090, 1, 1), "1001h"), 0.7)


@pytest.mark.parametrize(("offset", "size"), [(1e10, 1), (0, 1e-60)])
def test_numbers_that_differ_little_are_told_apart(serve, offset, size):
    """As 32 bits, these inputs would all be one number, and so would the answers."""
    small = np.random.default_rng(0).random(300) * 5 / 3 * size
    table = pl.DataFrame({"x": 100 * offset + small, "y": offset + small})
    model = bouton.train(table, "y", **QUICK)
    found = serve(model).agrees(model, table, small.std())
    assert np.corrcoef(found["prediction"], small)[0, 1] > 0.95
    assert not found["unseen"].any()


@pytest.mark.parametrize("had_gaps", [True, False])
def test_an_empty_string_is_a_missing_label_and_not_an_unseen_one(serve, had_gaps):
    trees = pl.Series(["oak", "" if had_gaps else "ash", "elm"] * 40)
    table = pl.DataFrame({"tree": trees, "height": [20.5, 3.5, 30.5] * 40})
    model = bouton.train(table, "height", **QUICK)
    later = pl.DataFrame({"tree": ["oak", "", "elm", "yew"]})
    found = serve(model).agrees(model, later, 11)
    assert found["unseen"].tolist() == [False, False, False, True]
    assert (found["prediction"][1] != found["prediction"][3]) == had_gaps


@pytest.mark.parametrize(
    ("classes", "kind"),
    [
        ([False, True], "bool"),
        ([7, 2**40], "int64"),
        ([0.5, 2.5], "float64"),
        (["né", "是"], "string"),
    ],
)
def test_classes_keep_their_type(serve, classes, kind):
    table = houses().with_columns(price=pl.Series([classes[p > 400] for p in houses()["price"]]))
    model = bouton.train(table, "price", task="classification", **BRIEF)
    served = serve(model)
    prediction = served.agrees(model, table)["prediction"]
    assert prediction.dtype == model.predict(table).dtype
    assert set(prediction) == set(classes)
    assert served.contract["outputs"][0]["type"] == kind
    assert served.contract["outputs"][1]["classes"] == classes


def test_two_targets_are_declared_as_two_columns_of_any_length(serve):
    table = houses().with_columns(tax=pl.col("price") / 1000)
    model = bouton.train(table, ["price", "tax"], **BRIEF)
    served = serve(model)
    assert served.session.get_outputs()[0].shape == ["rows", 2]
    for rows in 1, 50:
        assert served.agrees(model, table[:rows], [150, 0.15])["range_low"].shape == (rows, 2)


def test_a_cutoff_and_a_chosen_positive_class_decide(serve):
    model = bouton.train(sales(), "dear", positive="no", cutoff=0.9, **BRIEF)
    found = serve(model).agrees(model, sales())
    of_no = found["probabilities"][:, 1]
    assert ((of_no > 0.5) & (of_no < 0.9)).any()
    assert ((found["prediction"] == "no") == (of_no >= 0.9)).all()


def test_the_range_has_the_coverage_that_was_asked_for(serve, visits, visits_model):
    found = serve(visits_model, coverage=0.5)(visits)
    ends = found["range_low"], found["range_high"]
    np.testing.assert_allclose(ends, visits_model.predict_range(visits, 0.5), atol=1e-4)


def test_several_labels_agree_and_are_text_if_their_types_differ(serve):
    table = sales().with_columns(large=pl.col("area") > 100)
    model = bouton.train(table, ["garden", "large"], **BRIEF)
    serve(model).agrees(model, table)
    mixed = bouton.train(table, ["dear", "large"], **BRIEF)
    expected = [[dear, str(large).lower()] for dear, large in mixed.predict(table)]
    assert serve(mixed)(table)["prediction"].tolist() == expected


@pytest.mark.parametrize("target", ["price", "district", ["garden", "dear"]])
def test_a_classic_network_agrees(serve, target):
    table = houses().with_columns(dear=pl.col("price") > 400)
    model = bouton.train(table, target, classic=True, epochs=40, threads=1)
    found = serve(model).agrees(model, table, 150)
    if target != "price":
        assert found["undecided"].tolist() == model.predict_table(table)["undecided"].to_list()
        assert 0 < found["undecided"].mean() < 1


def test_a_column_keeps_its_name_though_the_graph_wanted_it(serve):
    table = houses().rename({"area": "prediction", "district": "unseen", "garden": "constant_0"})
    model = bouton.train(table, "price", **BRIEF)
    found = serve(model).agrees(model, table, 150)
    assert list(found) == ["prediction_", "range_low", "range_high", "unseen_"]


def test_an_estimator_exports_through_its_model(serve):
    rows, truth = sales().drop("dear"), sales()["dear"].to_numpy()
    estimator = bouton.Classifier((8,), epochs=5, random_state=0).fit(rows, truth)
    found = serve(estimator.model_)(rows)
    np.testing.assert_allclose(found["probabilities"], estimator.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize("as_time", [False, True])
def test_moments_within_a_second_of_each_other_agree(serve, as_time):
    ticks = np.random.default_rng(0).integers(20_000, size=200)
    moments = pl.Series(1_700_000_000_000_000 + ticks).cast(pl.Datetime("us"))
    frame = pl.DataFrame({"at": moments.dt.time() if as_time else moments, "y": ticks / 1e4})
    model = bouton.train(frame, "y", epochs=3, threads=1)
    serve(model).agrees(model, frame, frame["y"].std())


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
def test_text_enters_as_bytes_and_gets_the_models_answers(serve):
    def table(seed):
        rows = reviews(seed=seed)
        kind = pl.col("review").str.extract("(?i)(awful|superb|lovely)").fill_null("?")
        return rows.with_columns(answer="What I would say of it is " + kind, title=kind)

    model = bouton.train(
        table(0), "stars", text="always", missing=["none"], effort="low", threads=1
    )
    served, rows = serve(model), table(1)
    odd = [None, "None", "none", "  AWFUL\n", "très superb 🙂", "東京", "?"]
    served.agrees(model, rows, spread=1)
    served.agrees(model, rows[: len(odd)].with_columns(title=pl.Series(odd)), spread=1)
    assert [port["type"] for port in served.contract["inputs"]] == [
        "uint8",
        "float64",
        *["uint8"] * 2,
    ]
