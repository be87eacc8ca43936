import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales
from sklearn import metrics

import bouton
from bouton import InputError


def fanning_out(rows, seed):
    rng = np.random.default_rng(seed)
    x, side = rng.random(rows), rng.normal(size=rows)
    return pl.DataFrame({"x": x, "side": side, "y": 5 * side + rng.normal(0, 0.2 + 2 * x)})


@pytest.fixture(scope="module")
def fanned():
    return bouton.train(fanning_out(3000, 0), "y", **QUICK)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_ranges_cover_what_they_claim_where_errors_are_small_and_large(fanned, coverage):
    new = fanning_out(6000, 1)
    low, high = fanned.predict_range(new, coverage)
    inside, calm = new["y"].is_between(pl.Series(low), pl.Series(high)), new["x"] < 0.3
    for rows in calm, ~calm:
        assert inside.filter(rows).mean() == pytest.approx(coverage, abs=0.05)
    assert (high - low)[~calm].mean() > 2 * (high - low)[calm].mean()


def test_ranges_are_saved_and_can_be_fitted_again(fanned, tmp_path):
    fanned.save(tmp_path / "m.bouton")
    loaded, new = bouton.load(tmp_path / "m.bouton"), fanning_out(2000, 1)
    written = loaded.predict_table(new, coverage=0.9)
    np.testing.assert_array_equal(
        written["low_y", "high_y"].to_numpy().T, fanned.predict_range(new)
    )
    noisier = new.with_columns(y=3 * pl.col("y") - 10 * pl.col("side"))
    loaded.recalibrate_ranges(noisier[:1000])
    low, high = loaded.predict_range(noisier[1000:])
    assert noisier["y"][1000:].is_between(pl.Series(low), pl.Series(high)).mean() == pytest.approx(
        0.9, abs=0.04
    )


def held(model, rows, coverage=0.9):
    low, high = map(pl.Series, model.predict_range(rows, coverage))
    return rows["y"].is_between(low, high).to_numpy()


@pytest.mark.parametrize("shift", [-40, 8])
def test_recalibrated_ranges_follow_a_shift(fanned, shift, tmp_path):
    fanned.save(path := tmp_path / "m.bouton")
    model, later = bouton.load(path), fanning_out(6000, 1).with_columns(pl.col("y") + shift)
    model.recalibrate_ranges(later[:2000])
    model.save(path)
    inside, calm = held(bouton.load(path), later[2000:]), (later["x"][2000:] < 0.3).to_numpy()
    assert [inside[calm].mean(), inside[~calm].mean()] == pytest.approx([0.9, 0.9], abs=0.05)
    widths = [np.ptp(own.predict_range(later), axis=0).mean() for own in (model, fanned)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)
    pytest.importorskip("onnxruntime")
    assert model.to_onnx(tmp_path / "m.onnx").examples


def test_ranges_hold_their_share_of_the_weight():
    def rows(seed):  # A fifth of the rows have most of the weight, and no feature tells which.
        rng = np.random.default_rng(seed)
        x, heavy = rng.normal(size=4000), rng.random(4000) < 0.2
        y = 10 * x + rng.normal(0, np.where(heavy, 3, 0.3))
        return pl.DataFrame({"x": x, "y": y, "w": np.where(heavy, 20, 1)})

    weighted, new = bouton.train(rows(0), "y", sample_weight="w", **QUICK), rows(1)
    refitted = bouton.train(rows(0), "y", ignore="w", **QUICK)
    assert np.average(held(refitted, new), weights=new["w"]) < 0.7
    refitted.recalibrate_ranges(rows(2), sample_weight="w")
    for model in weighted, refitted:
        assert np.average(held(model, new), weights=new["w"]) == pytest.approx(0.9, abs=0.03)


@pytest.mark.filterwarnings("error")
def test_a_coverage_beyond_the_rows_gets_a_warning():
    model = bouton.train(rows := fanning_out(39, 0), "y", effort="low", **QUICK)
    model.predict_range(rows, 0.95)
    for ask in model.predict_range, model.predict_table:
        with pytest.warns(UserWarning, match=r"39 held-out errors.* 96%.* at most 95\.0%"):
            ask(rows, 0.96)


def test_ranges_hold_for_new_groups():
    def patients(seed):
        rng, patient = np.random.default_rng(seed), np.repeat(np.arange(400), 10)
        traits, y = rng.normal(size=(400, 8))[patient], rng.normal(size=400)[patient]
        return pl.DataFrame(traits).with_columns(patient=patient, y=y + rng.normal(0, 0.1, len(y)))

    model, new = bouton.train(patients(0), "y", group="patient", effort="low", **QUICK), patients(1)
    low, high = map(pl.Series, model.predict_range(new))
    assert new["y"].is_between(low, high).mean() == pytest.approx(0.9, abs=0.04)


def test_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    chance = 1 / (1 + np.exp(-2 * x[:, 0] - x[:, 1]))
    model = bouton.train(x[:3000], labels=rng.random(3000) < chance[:3000], **QUICK)
    assert np.abs(model.predict_proba(x[3000:])[:, 1] - chance[3000:]).mean() < 0.03


def test_the_positive_class_and_its_cutoff_are_saved_and_used(tmp_path):
    table = sales().with_columns(pl.col("area") // 100)
    bouton.train(table, "dear", positive="No", cutoff=0.2, **QUICK).save(tmp_path / "m.bouton")
    model = bouton.load(tmp_path / "m.bouton")
    called, true = (
        model.predict_proba(table)[:, model.classes.index("no")] >= 0.2,
        table["dear"] == "no",
    )
    np.testing.assert_array_equal(model.predict(table) == "no", called)
    evaluation = model.evaluate(table)
    assert evaluation.scores["accuracy"] == pytest.approx(metrics.accuracy_score(true, called))
    assert list(evaluation.cutoffs["0.2"].values()) == pytest.approx(
        [called.mean(), metrics.precision_score(true, called), metrics.recall_score(true, called)]
    )
    with pytest.raises(InputError, match="two classes"):
        bouton.train(table, "district", cutoff=0.2)


def test_importance_and_effects_recover_the_rule():
    table = houses(1500).with_columns(noise=np.random.default_rng(5).normal(size=1500))
    model = bouton.train(table, "price", **QUICK)
    parts = {
        "area": 3 * table["area"],
        "district": 100 * (table["district"] == "north").cast(int),
        "garden": 50 * table["garden"].cast(int),
        "noise": table["noise"] * 0,
    }
    total = sum(part.var() for part in parts.values())
    assert list(model.importance) == list(parts)
    assert model.importance == pytest.approx(
        {n: p.var() / total for n, p in parts.items()}, abs=0.02
    )
    area, district, garden = model.effects
    assert np.polyfit(area.positions, area.estimates, 1)[0] == pytest.approx(3, rel=0.03)
    by_label = dict(zip(district.values, district.estimates, strict=True))
    assert by_label["north"] - by_label["south"] == pytest.approx(100, abs=4)
    assert garden.values == ["false", "true"]
