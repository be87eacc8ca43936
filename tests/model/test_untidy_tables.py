"""Faults that other libraries' users reported, and columns that mislead."""

import datetime as dt
import warnings

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales

import bouton
from bouton import InputError
from bouton.core.notices import BoutonWarning


@pytest.fixture(autouse=True)
def unexpected_warnings_fail(request):
    if "shared" not in request.fixturenames:
        warnings.simplefilter("error")


@pytest.fixture(scope="module")
def model():
    return bouton.train(houses(), "price", **QUICK)


def train_warned(table, target, words, **options):
    with pytest.warns(BoutonWarning) as caught:
        model = bouton.train(table, target, **QUICK | options)
    assert model.summary.warnings == [str(warning.message) for warning in caught]
    assert any(words in warning for warning in model.summary.warnings), model.summary.warnings
    return model


@pytest.mark.parametrize(("scale", "shift"), [(1e-20, 0), (1e7, 1e9), (1e150, 0), (1, 1e12)])
def test_units_do_not_matter(model, scale, shift):
    table = houses().with_columns(pl.col("area", "price") * scale + shift)
    predicted = (bouton.train(table, "price", **QUICK).predict(table) - shift) / scale
    np.testing.assert_allclose(predicted, model.predict(houses()), atol=5)


def test_rows_without_a_target_are_dropped_and_counted(model, caplog):
    extra = houses(3).with_columns(price=pl.Series([None, np.nan, np.inf]))
    trained = bouton.train(pl.concat([houses(), extra]), "price", **QUICK)
    assert "3 rows without a target" in caplog.text
    np.testing.assert_array_equal(trained.predict(extra), model.predict(extra))


def test_columns_are_matched_by_name(model):
    table = houses(5)
    shuffled = table.select("garden", pl.lit("x").alias("extra"), "district", "area")
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(table))
    with pytest.raises(InputError, match=r"needs the column 'area'.*Did you mean 'areas'"):
        model.predict(table.rename({"area": "areas"}))


def test_a_dict_a_frame_and_a_file_in_another_style_agree(model, tmp_path):
    (tmp_path / "new.csv").write_text("Garden;district;area\r\nTRUE; North ;71,5\r\n")
    row = {"area": 71.5, "district": "north", "garden": True}
    expected = model.predict(pl.DataFrame([row]))
    for form in row, [row], row | {"district": "NORTH ", "area": "71.5"}, tmp_path / "new.csv":
        np.testing.assert_array_equal(model.predict(form), expected)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"district": "east"}, r"1 cell with a new or very rare label \('east'\)"),
        ({"district": None}, "1 missing cell"),
        ({"area": None}, "1 missing cell"),
        ({"area": float("nan")}, "1 missing cell"),
        ({"area": 1e300}, "1 value far outside"),
        ({"area": float("-inf")}, "1 value far outside"),
    ],
)
def test_a_strange_cell_gives_a_sane_answer_and_a_count(model, change, words):
    with pytest.warns(BoutonWarning, match=words):
        (price,) = model.predict({"area": 100.0, "district": "north", "garden": False} | change)
    low, high = houses()["price"].min(), houses()["price"].max()
    # A trend is followed for one more range.
    assert low <= price <= high + (high - low) * (change == {"area": 1e300})


def test_an_unknown_label_is_neutral(model):
    rows = pl.DataFrame({"area": 100.0, "district": ["south", "east", "north"], "garden": False})
    with pytest.warns(BoutonWarning):
        south, unknown, north = model.predict(rows)
    assert south + 10 < unknown < north - 10


def test_codes_match_by_value_whatever_their_type():
    table = houses().with_columns(
        pl.col("district").replace({"north": "1", "south": "2", "old town": "3"})
    )
    trained = bouton.train(table.cast({"district": pl.Categorical}), "price", **QUICK)
    assert trained.summary.columns["district"].startswith("category")
    np.testing.assert_array_equal(
        trained.predict(table.cast({"district": int})), trained.predict(table)
    )


def test_identifiers_constants_and_free_text_are_left_out_but_a_year_stays(caplog):
    table = houses().with_columns(
        id=pl.int_range(1, 401),
        reference=pl.format("R-{}", pl.int_range(400) * 7),
        notes=pl.format("a fine house with {} windows to clean", pl.int_range(400)),
        country=pl.lit("PT"),
        rooms=7,
        year=pl.int_range(1600, 2000),
    )
    trained = bouton.train(table, "price", **QUICK)
    used = [column.name for column in trained.intake.encoding.columns]
    assert used == ["area", "district", "garden", "year"]
    assert all(
        f"'{name}'" in caplog.text for name in ("id", "reference", "notes", "country", "rooms")
    )
    assert np.isfinite(trained.predict(table.select(used))).all()
    kept = bouton.train(table, "price", keep=["id", "rooms"], **QUICK)
    assert kept.summary.columns["id"].startswith("number")
    with pytest.warns(BoutonWarning, match="'rooms' has 400 values far outside"):
        assert np.isfinite(kept.predict(table.with_columns(rooms=8))).all()


@pytest.mark.parametrize(
    ("table", "target", "leak", "words"),
    [
        (houses(), "price", 2 * pl.col("price"), "'leak' gives 'price' away by its values"),
        (houses(), "price", pl.col("price").log(), "by its values"),
        (houses(), "price", pl.col("price") - 2 * pl.col("area"), "sum of 'area', 'leak'"),
        (sales(), "dear", pl.col("dear").replace({"yes": "A", "no": "B"}), "by its values"),
        (sales(), "dear", pl.when(pl.col("dear") == "yes").then("area"), "by where it is blank"),
    ],
)
def test_target_leakage_is_warned_of_until_it_is_kept(table, target, leak, words, tmp_path):
    trained = train_warned(table.with_columns(leak=leak), target, words, epochs=1)
    trained.save(tmp_path / "m.bouton")
    assert bouton.load(tmp_path / "m.bouton").summary.warnings == trained.summary.warnings
    assert not bouton.train(
        table.with_columns(leak=leak), target, keep="leak", **QUICK
    ).summary.warnings


def test_ordinary_tables_raise_no_alarm():
    rng = np.random.default_rng(0)
    noise, with_outlier = rng.lognormal(size=(40, 30)), np.append(rng.random(39), 1000)
    assert not bouton.train(noise, labels=with_outlier, **QUICK).summary.warnings
    assert bouton.train(houses().sort("district"), "price", **QUICK).summary.latest is None
    doubtful = houses().with_columns(when=pl.format("0{}/02/2024", pl.int_range(400) % 9 + 1))
    assert (
        bouton.train(doubtful, "price", ignore="when", **QUICK).summary.columns["when"] == "ignored"
    )


def test_a_class_of_one_row_keeps_its_column():
    table = sales().with_columns(
        dear=pl.when(pl.int_range(400) == 7).then(pl.lit("odd")).otherwise("dear")
    )
    trained = train_warned(table, "dear", "Only one row shows 'odd'")
    assert trained.classes == ["no", "odd", "yes"]
    assert trained.summary.held_out.rows == 399
    assert trained.predict_proba(table)[:, 1].min() > 0


def test_six_rows_train_without_a_score():
    trained = train_warned(houses(6), "price", "no score", epochs=300)
    assert trained.scores == {}
    np.testing.assert_allclose(trained.predict(houses(6)), houses(6)["price"], rtol=0.1)


@pytest.mark.parametrize("target", ["dear", "price"])
def test_a_file_sorted_by_its_target_scores_as_a_shuffled_one(target):
    table = sales() if target == "dear" else houses()
    summary = bouton.train(table.sort(target), target, **QUICK).summary
    assert summary.latest is None
    assert summary.held_out.scores["accuracy" if target == "dear" else "r2"] > 0.93


def visits(repeats, jitter):
    """Patients whose outcome is pure chance, but the same at each of their visits."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(150), repeats)
    cells = rng.normal(size=(150, 6))[patient] + rng.normal(0, jitter, (len(patient), 6))
    table = pl.DataFrame(cells).with_columns(
        patient=patient, ill=rng.integers(2, size=150)[patient]
    )
    return table.sample(fraction=1, shuffle=True, seed=0)


def test_groups_and_copies_do_not_flatter_the_score():
    def accuracy(table, **options):
        return bouton.train(table, "ill", **QUICK | {"epochs": 60}, **options).scores["accuracy"]

    assert accuracy(visits(6, 0.01).drop("patient")) > 0.9
    assert accuracy(visits(6, 0.01), group="patient") < 0.65
    assert accuracy(visits(6, 0).drop("patient")) < 0.65


def test_rows_that_repeat_by_nature_are_all_learned():
    bits = np.random.default_rng(0).integers(2, size=(600, 2))
    assert bouton.train(bits, labels=bits[:, 0] ^ bits[:, 1], **QUICK).scores["accuracy"] == 1


@pytest.mark.parametrize("dated", [False, True])
def test_a_rule_that_changes_over_time_is_scored_on_the_latest_rows(dated):
    table = houses(600).with_columns(pl.col("price") + pl.int_range(600) ** 2 / 1000)
    if dated:
        days = pl.date_range(dt.date(2020, 1, 1), dt.date(2021, 8, 22), eager=True)
        table = table.with_columns(day=days).sample(fraction=1, shuffle=True, seed=0)
    summary = train_warned(table, "price", "drift over time").summary
    assert (summary.latest_is_worse, summary.latest.rows) == (True, 120)


def test_a_date_reaches_the_network_as_weekday_hour_and_season():
    rng = np.random.default_rng(0)
    hours = rng.integers(3 * 365 * 24, size=3000)
    when = pl.Series([dt.datetime(2020, 1, 1) + dt.timedelta(hours=int(n)) for n in hours])
    y = 1.0 * (when.dt.weekday() == 6) + (when.dt.hour() < 8) + (when.dt.month().is_in([6, 7, 8]))
    trained = bouton.train({"when": when, "y": y}, "y", **QUICK | {"effort": "low"})
    assert trained.summary.latest.scores["r2"] > 0.85
    assert trained.predict({"when": "2023-01-07 03:00"}) == pytest.approx(2, abs=0.4)


def test_a_target_with_many_unclear_marks_is_asked_about():
    table = houses().with_columns(
        price=pl.when(pl.col("garden") & (pl.col("area") < 70))
        .then(pl.lit("T"))
        .otherwise(pl.col("price").cast(str))
    )
    with pytest.raises(InputError, match="--mark-value"):
        bouton.train(table, "price", **QUICK)
    assert bouton.train(table, "price", mark_value={"T": 0}, **QUICK).evaluate(table).rows == 400


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
@pytest.mark.parametrize(
    ("file", "place"),
    [
        *[
            (f"{name}.csv", -1)
            for name in ("winequality-red", "synchronous_machine", "daily_demand_orders")
        ],
        *[
            (f"{name}.csv", -1)
            for name in ("maternal_health_risk", "consumo_cerveja", "algerian_forest_fires")
        ],
        *[("stock_portfolio.xlsx", 7), ("imports-85.data", -1), ("auto-mpg.data", 0)],
        *[("seoul_bike.csv", 1), ("montreal_bikes.csv", 1)],
    ],
)
def test_each_published_file_trains(shared, file, place):
    path = shared / "data" / "as-published" / file
    table = bouton.read_table(path)
    trained = bouton.train(path, table.columns[place], effort="low", **QUICK)
    assert trained.summary.held_out.has_skill
    assert trained.predict_table(path).height == table.height
