import json
import pickle
import shlex
from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl
import pytest
from examples import houses, sales
from shells import arguments_from

import bouton
from bouton.cli.main import main
from bouton.ensemble.options import NetworkOptions
from bouton.files.options import ReadOptions
from bouton.model.table_plan import encode_table
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.tuning.hyperparameters.cross_validation import CrossValidation, FoldJob
from bouton.tuning.hyperparameters.tune import Tuner

SMALL = {"hidden": (16,), "epochs": 8, "threads": 1}
QUICK = NetworkOptions(hidden="16", epochs=8)


def labelled(table, target, parts=DataOptions()):
    return read_labelled_table(table, target, None, parts, ReadOptions())


def cross_validation_of(table, target, **parts):
    parts, rng = DataOptions(**parts), np.random.default_rng(0)
    preprocessor, _, dataset = encode_table(labelled(table, target, parts), parts, rng)
    return CrossValidation.of(dataset, preprocessor.encoding, rng)


def test_tuning_makes_up_for_too_low_a_rate_by_training_longer():
    options = {"hidden": (16,), "learning_rate": 0.0005, "members": 5, "threads": 1}
    tuned = bouton.tune(houses(), "price", trials=8, **options)
    default, new = bouton.train(houses(), "price", **options), houses(seed=1)
    assert tuned.options["epochs"] > default.summary.epochs
    assert tuned.scores["rmse"] < 0.9 * tuned.default.scores["rmse"]
    assert tuned.model.evaluate(new).scores["rmse"] < 0.9 * default.evaluate(new).scores["rmse"]
    assert tuned.model.summary.held_out.rows == 80
    assert tuned.trials[0].changes == {}
    assert not any(set(options) & set(trial.changes) for trial in tuned.trials)
    assert [trial.folds for trial in tuned.trials if trial.status == "chosen"] == [5]
    again = bouton.train(houses(), "price", **tuned.options)
    assert np.array_equal(again.predict(new), tuned.model.predict(new))


def test_a_seed_repeats_the_trials_and_none_is_written_down():
    def run(seed):
        tuned = bouton.tune(sales(100), "dear", trials=3, members=5, seed=seed, **SMALL)
        return tuned.options, [(trial.changes, trial.error) for trial in tuned.trials]

    first = run(None)
    assert first == run(first[0]["seed"])
    assert first[0]["members"] == 5


def test_the_test_sets_targets_reach_no_trial():
    cv = cross_validation_of(houses(), "price")
    truth = cv.dataset.y.copy()
    truth[cv.test_indices] *= -3
    spoiled = replace(cv, dataset=cv.dataset._replace(y=truth))
    jobs = [FoldJob(QUICK, fold) for fold in range(5)]
    for clean, other in zip(cv.train_folds(jobs), spoiled.train_folds(jobs), strict=True):
        assert clean.error == other.error
        assert np.array_equal(clean.test_logits, other.test_logits)


def test_a_group_stays_in_one_fold():
    table = houses().with_columns(street=pl.int_range(400) // 10)
    cv = cross_validation_of(table, "price", group="street")
    assert all(len(set(folds)) == 1 for folds in cv.folds.reshape(40, 10))


def test_a_trial_gives_the_same_alone_after_pickling_and_beside_one_that_fails():
    cv, job = cross_validation_of(sales(), "dear"), FoldJob(QUICK, 2)
    wild = FoldJob(replace(QUICK, optimizer="sgd", learning_rate=1e30), 0)
    (alone,) = CrossValidation.train_folds(*pickle.loads(pickle.dumps((cv, [job]))))
    failed, beside = cv.train_folds([wild, job], threads=2)
    assert (failed.error, beside.error) == (np.inf, alone.error)


def test_an_incumbent_that_is_worse_after_the_refit_gives_way_to_the_default():
    def blunder(study, _):
        study.incumbent = (0, 0, 0, 0, -3, 0, 0)
        study.advance([study.incumbent] * 5)

    tuned = Tuner(labelled(houses(), "price"), DataOptions(), QUICK, 0, 1, search=blunder).run()
    assert [trial.status for trial in tuned.trials] == ["chosen", "finished"]
    assert tuned.trials[1].changes == {"learning_rate": 0.01}
    assert "learning_rate" not in tuned.options


def test_with_no_time_for_trials_the_default_stands():
    examples, limited = labelled(houses(), "price"), replace(QUICK, seconds=1000)
    clock = count(step=300).__next__
    tuned = Tuner(examples, DataOptions(), limited, 0, 1, clock=clock).run()
    assert (tuned.trials, tuned.scores) == ([], bouton.train(houses(), "price", **SMALL).scores)
    assert "no time for trials" in tuned.warnings[0]
    assert "The default stands" in tuned._repr_html_()


def test_ctrl_c_keeps_the_trials_and_the_default_model():
    def stop(done):
        if done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(bouton.Interrupted) as raised:
        bouton.tune(houses(), "price", trials=10, progress=stop, **SMALL)
    tuned = raised.value.result
    assert (len(tuned.trials), tuned.stopped_by) == (3, "interrupted")
    again = bouton.train(houses(), "price", **tuned.options)
    assert np.array_equal(again.predict(houses()), tuned.model.predict(houses()))


def test_labels_beside_an_array_have_options_but_no_command():
    x = np.random.default_rng(0).normal(size=(80, 3))
    tuned = bouton.tune(x, labels=x[:, :2] + x[:, 1:] > 0, trials=2, members=5, **SMALL)
    assert tuned.command is None
    assert np.array_equal(
        bouton.train(x, **tuned.options).predict_outputs(x), tuned.model.predict_outputs(x)
    )
    assert "labels=..." in tuned._repr_html_()


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
def test_the_printed_command_repeats_the_saved_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = sales(200).rename({"dear": "-it's <b>dear"})
    table.with_columns(area=pl.col("area").clip(upper_bound=190)).write_csv("my sales.csv")
    words = ["tune", "my sales.csv", "--target=-it's <b>dear", "--missing", "area=190.0"]
    words += shlex.split("--ignore garden --header --epochs 3 --trials 5 --seed 3 --threads 1")
    assert main([*words, "-o", "tuned", "--report", "r.html"]) == 0
    printed = capsys.readouterr().out
    command = printed.splitlines()[-1].strip()
    assert main([*arguments_from(command), "-o", "again", "--quiet"]) == 0
    tuned, again = bouton.load("tuned"), bouton.load("again")
    assert np.array_equal(tuned.predict_proba(table), again.predict_proba(table))
    assert tuned.summary.members == 3 * bouton.train(sales(), "dear", **SMALL).summary.members
    assert f"{tuned.scores['brier']:.4f}" in printed
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<svg" in page
    assert "<b>" not in page
    capsys.readouterr()
    assert main([*words, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["command"], record["scores"]) == (command, tuned.scores)
    assert (len(record["trials"]), record["model"]) == (5, "my sales.bouton")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (49, {}, "needs 50 rows"),
        (400, {"group": "district"}, r"7 groups.* has 400 rows in \d groups"),
        (400, {"seconds": 0}, "seconds must be"),
        (400, {"trials": 0}, "trials must be"),
        (400, {"classic": True}, "Unknown option 'classic'"),
        (400, {"activation": "step"}, "activation cannot be"),
    ],
)
def test_a_wrong_request_is_named(rows, options, message):
    with pytest.raises(bouton.InputError, match=message):
        bouton.tune(houses(rows), "price", **options)


def test_a_model_of_one_network_has_the_score_of_one(monkeypatch):
    sizes, predict = [], CrossValidation.test_predictions
    monkeypatch.setattr(
        CrossValidation, "test_predictions", lambda p, o: sizes.append(len(o)) or predict(p, o)
    )
    for members in 1, 5:
        bouton.tune(houses(100), "price", trials=1, members=members, **SMALL)
    assert sizes == [1, 1, 5, 5]
