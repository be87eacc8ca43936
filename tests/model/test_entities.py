"""Patients, shops and the like, whose rows repeat."""

import numpy as np
import polars as pl
import pytest
from examples import QUICK

import bouton
from bouton.cli.main import main
from bouton.core.notices import NoticeCollector
from bouton.files import batches, partitions, sampling
from bouton.files.options import ReadOptions
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions

LONG = QUICK | {"epochs": 60}


def visits(name="patient_id", spell="p{}".format, entities=80, repeats=6, numeric=False, noise=0):
    """Each entity has its own traits, and a target that is pure chance."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(entities * repeats) % entities)
    traits = rng.normal(size=(entities, 6))[who] + rng.normal(0, 0.02, (len(who), 6))
    level = rng.permutation(np.linspace(-2, 2, entities))[who] + rng.normal(0, noise, len(who))
    columns = {name: [spell(n) for n in who.tolist()], "y": np.exp(level) if numeric else level > 0}
    return pl.DataFrame(traits, list("abcdef")).with_columns(pl.DataFrame(columns))


def read(table, target="y", **options):
    return read_labelled_table(table, target, None, DataOptions(**options), ReadOptions())


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize(("entities", "repeats"), [(15, 2), (400, 2), (60, 8), (8, 300)])
@pytest.mark.parametrize("spell", ["p{}".format, lambda n: 7000 + 13 * n, float])
def test_an_identifier_that_fixes_the_target_groups_the_rows(spell, entities, repeats, numeric):
    table = read(visits("patient_id", spell, entities, repeats, numeric, noise=0.02))
    assert table.group == "patient_id"
    assert table.features.columns == list("abcdef")
    assert np.unique_counts(table.groups).counts.tolist() == [repeats] * entities


@pytest.mark.parametrize(
    "name", ["id", "Subject", "patient_nbr", "userid", "CustomerNo", "store_customer_id", "scanID"]
)
def test_names_of_identifiers(name):
    assert read(visits(name)).group == name


@pytest.mark.parametrize("name", ["shop", "store_id", "PULocationID", "id_zone", "product_code"])
def test_places_and_things_that_recur_stay_inputs(name):
    table = read(visits(name))
    assert table.groups is None
    assert name in table.features.columns
    assert table.entities.column == name


@pytest.mark.parametrize("name", ["colour", "index", "key", "age_of_patient", "category_id"])
def test_other_columns_are_no_entities(name):
    assert read(visits(name, int)).entities is None


@pytest.mark.parametrize("numeric", [False, True])
def test_an_identifier_within_which_the_target_varies_stays_an_input(numeric):
    table = read(visits(numeric=numeric, noise=1))
    assert table.groups is None
    assert "patient_id" in table.features.columns


def test_a_rare_class_is_not_taken_for_a_fixed_one():
    rare = np.random.default_rng(1).random(2000) < 0.03
    assert read(visits(entities=1000, repeats=2).with_columns(y=rare)).groups is None


def test_an_identifier_of_the_class_itself_does_not_group():
    table = visits(entities=8, repeats=20).with_columns(y="name of " + pl.col("patient_id"))
    assert read(table).groups is None


def test_identifiers_that_are_left_out_still_group():
    assert read(visits("owner", "u{}@example.com".format)).group == "owner"
    assert read(visits(), ignore="patient_id").group == "patient_id"
    once = visits(entities=500, repeats=1)
    assert read(once).entities is None
    assert read(pl.concat([once, once[:15].with_columns(pl.col("a") + 1)])).group == "patient_id"


def test_the_coarsest_identifier_groups_and_the_finer_is_left_out():
    table = visits().with_columns(
        scan_id=pl.col("patient_id") + (pl.col("a") % 0.01 < 0.005).cast(str)
    )
    table = read(table.select("scan_id", pl.exclude("scan_id")))
    assert table.group == "patient_id"
    assert table.excluded["scan_id"] == "left out: an identifier"


def test_any_of_several_targets_may_be_fixed():
    table = visits(numeric=True).with_columns(
        y=pl.when(pl.col("a") % 0.01 < 0.007).then("y"), z=np.random.default_rng(1).random(480)
    )
    assert read(table, ["z", "y"]).group == "patient_id"


def test_the_notice_says_how_to_keep_the_column():
    with NoticeCollector().collecting() as notices:
        read(visits())
    assert ["'patient_id'" in str(n) and "`keep`" in str(n) for n in notices] == [True]
    for table in read(visits(), keep="patient_id"), read(visits().select("patient_id", "y")):
        assert table.groups is None
        assert "patient_id" in table.features.columns


@pytest.mark.parametrize(("name", "options"), [("patient_id", {}), ("ward", {"group": "ward"})])
def test_the_score_for_new_ones_leads(name, options, tmp_path):
    bouton.train(visits(name, "secret{}".format), "y", **LONG, **options).save(tmp_path / "m")
    model = bouton.load(tmp_path / "m")
    both = model.summary.entities
    assert model.summary.group == both.column == name
    assert max(model.scores["accuracy"], both.new.scores["accuracy"]) < 0.7
    assert both.known.scores["accuracy"] > 0.85
    assert b"secret" not in (tmp_path / "m").read_bytes()
    assert len(model.predict(visits(name).drop(name))) == 480


def test_the_score_for_known_shops_leads(tmp_path, capsys):
    visits("shop", numeric=True).write_csv(path := tmp_path / "t.csv")
    main(["train", str(path), "--target", "y", "--effort", "low", "-o", str(tmp_path / "m")])
    model = bouton.load(tmp_path / "m")
    both = model.summary.entities
    assert min(model.scores["r2"], both.known.scores["r2"]) > 0.8 > 0.3 > both.new.scores["r2"]
    assert "Known and new values of 'shop'" in capsys.readouterr().out


@pytest.mark.parametrize("options", [{"members": 1}, {"families": "linear"}, {"effort": "low"}])
@pytest.mark.parametrize("wards", [2, 3, 40])
def test_two_scores_with_few_groups_or_networks(wards, options):
    table = visits("ward", entities=wards, repeats=120 // wards, numeric=True, noise=1)
    both = bouton.train(table, "y", group="ward", epochs=5, threads=1, **options).summary.entities
    assert min(both.known.rows, both.new.rows) > 0


def test_no_second_score_without_entities_or_under_a_time_limit():
    assert bouton.train(visits("colour"), "y", **QUICK).summary.entities is None
    summary = bouton.train(visits(), "y", seconds=30, **QUICK).summary
    assert summary.entities is None
    assert summary.group == "patient_id"


def test_a_streamed_table_holds_out_whole_patients(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "LARGE_BYTES", 1000)
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)
    visits(repeats=12).write_csv(tmp_path / "t.csv")
    model = bouton.train(tmp_path / "t.csv", "y", **LONG)
    assert model.summary.held_out.rows < 960
    assert model.scores["accuracy"] < 0.7
