import json
import pickle
import shlex
from dataclasses import replace
from itertools import count

import numpy as np
import polars as pl
import pytest
from examples import QUICK as QUICK_ENSEMBLE
from examples import houses, sales
from shells import arguments_from

import bouton
from bouton.cli.main import main
from bouton.ensemble import transfer_set
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.recipes import distilled
from bouton.files.options import ReadOptions
from bouton.model.table_encoding import encode_table
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.tuning.hyperparameters.cross_validation import CrossValidation, FoldJob
from bouton.tuning.hyperparameters.tune import Tuner, _final_options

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


def among_noise(rows, seed):
    x = np.random.default_rng(seed).normal(size=(rows, 31))
    return pl.DataFrame(x[:, :30]).with_columns(y=(x[:, 3] + 1) * (x[:, 7] + 1) + 0.3 * x[:, 30])


def test_a_model_that_drops_columns_is_scored_and_segmented_on_those_that_it_keeps():
    tuned = bouton.tune(among_noise(1000, 0), "y", trials=1, **QUICK_ENSEMBLE)
    assert len(tuned.model.summary.unread) > 20
    new = tuned.model.evaluate(among_noise(4000, 1))
    assert tuned.scores["rmse"] == pytest.approx(new.scores["rmse"], rel=0.3)
    for segments in tuned.model.summary.held_out.breakdown.segments[:2]:
        assert segments.column in ("column_3", "column_7")
        assert segments.actual[-1] - segments.actual[0] > 2  # Both raise the target.


def test_a_compact_model_is_scored_as_itself_and_not_as_its_teacher(monkeypatch):
    """Students that are left untrained must show in the score."""
    train = distilled.train_members

    def barely(students, *rest):
        still = {"epochs": 1, "learning_rate": 1e-9}
        return train([replace(s, settings=replace(s.settings, **still)) for s in students], *rest)

    monkeypatch.setattr(transfer_set, "_FEWEST", 1000)
    monkeypatch.setattr(transfer_set, "_SYNTHETIC", 1)
    monkeypatch.setattr(distilled, "train_members", barely)
    tuned = bouton.tune(houses(), "price", trials=1, compact=True, **QUICK_ENSEMBLE)
    assert tuned.model.evaluate(houses(seed=1)).scores["r2"] < 0.7
    assert tuned.scores["r2"] < 0.7
    assert tuned.model.summary.teacher is None  # Its scores were of other rows.


def test_a_seed_repeats_the_trials_and_none_is_written_down():
    def run(seed):
        tuned = bouton.tune(sales(100), "dear", trials=3, members=5, seed=seed, **SMALL)
        return tuned.options, [(trial.changes, trial.error) for trial in tuned.trials]

    first = run(None)
    assert first == run(first[0]["seed"])
    assert first[0]["members"] == 5


def test_the_test_sets_targets_reach_no_trial_and_no_ensemble():
    cv = cross_validation_of(houses(), "price")
    truth = cv.dataset.y.copy()
    truth[cv.test_indices] *= -3
    spoiled = replace(cv, dataset=cv.dataset._replace(y=truth))
    jobs = [FoldJob(QUICK, fold) for fold in range(5)]
    for clean, other in zip(cv.train_folds(jobs), spoiled.train_folds(jobs), strict=True):
        assert clean.error == other.error
    clean, other = (own.measure(NetworkOptions("low", epochs=8)) for own in (cv, spoiled))
    assert clean.error == other.error
    assert np.array_equal(clean.on_test_set.predicted, other.on_test_set.predicted)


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


def test_an_incumbent_that_is_worse_as_an_ensemble_gives_way_to_the_default():
    blunder = choosing((0, 0, 0, 0, -3, 0, 0))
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
    words += shlex.split(
        "--ignore garden --header --epochs 3 --effort low --trials 5 --seed 3 --threads 1"
    )
    assert main([*words, "-o", "tuned", "--report", "r.html"]) == 0
    printed = capsys.readouterr().out
    command = printed.splitlines()[-1].strip()
    assert main([*arguments_from(command), "-o", "again", "--quiet"]) == 0
    tuned, again = bouton.load("tuned"), bouton.load("again")
    assert np.array_equal(tuned.predict_proba(table), again.predict_proba(table))
    assert "boosting" in tuned.summary.families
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
        (400, {"families": "trees,linear"}, "nothing to tune"),
        (400, {"families": "tres"}, "Did you mean 'trees'"),
        (400, {"activation": "step"}, "activation cannot be"),
    ],
)
def test_a_wrong_request_is_named(rows, options, message):
    with pytest.raises(bouton.InputError, match=message):
        bouton.tune(houses(rows), "price", **options)


def choosing(config):
    def search(study, _):
        study.incumbent = config
        study.advance([config] * 5)

    return search


def boxes(rows=400, seed=0):
    """Steps, which trees learn and hardly trained networks do not."""
    a, b, noise = np.random.default_rng(seed).random((3, rows))
    return pl.DataFrame({"a": a, "b": b, "y": (a > 0.5) * 2.0 + (b > 0.3) + noise / 10})


def test_the_score_is_that_of_the_hybrid_that_is_returned():
    options = {"effort": "low", "epochs": 1, "learning_rate": 1e-4, "threads": 1}
    tuned, new = bouton.tune(boxes(), "y", trials=1, **options), boxes(2000, seed=1)
    assert bouton.train(boxes(), "y", families="network", **options).scores["r2"] < 0.5
    assert tuned.model.summary.held_out.rows == tuned.default.rows == 80
    for scores in tuned.scores, tuned.default.scores:
        assert scores["r2"] == pytest.approx(tuned.model.evaluate(new).scores["r2"], abs=0.05)
        assert scores["r2"] > 0.9


@pytest.fixture
def default_loses(monkeypatch):
    """Any ensemble with layers or a rate of its own wins."""
    measure = CrossValidation.measure

    def biased(cv, options, *rest):
        is_default = options.hidden is options.learning_rate is None
        return measure(cv, options, *rest)._replace(error=float(is_default))

    monkeypatch.setattr(CrossValidation, "measure", biased)


@pytest.mark.usefixtures("default_loses")
@pytest.mark.parametrize(("given", "named"), [(None, "all"), ("network,linear", "network,linear")])
def test_a_winner_with_other_layers_and_more_members_keeps_the_families(given, named):
    options, narrow = NetworkOptions("low", given, epochs=2), choosing((-1, -1, 0, 0, 0, 0, 0))
    tuned = Tuner(labelled(boxes(), "y"), DataOptions(), options, 0, 1, search=narrow).run()
    chosen = {"hidden": "64", "members": 15, "families": named}
    assert tuned.options == {"effort": "low", "epochs": 2, **chosen}
    default, again = (bouton.train(boxes(), "y", **own) for own in (vars(options), tuned.options))
    assert list(tuned.model.summary.families) == list(default.summary.families) != []
    assert np.array_equal(again.predict(boxes()), tuned.model.predict(boxes()))


@pytest.mark.parametrize(("given", "members"), [({}, 80), ({"members": 60}, 60)])
def test_high_effort_grows_by_whole_rounds_of_its_ten_folds(given, members):
    options = NetworkOptions("high", hidden="8", **given)
    final = _final_options(options, options, growth=1.6)
    assert (final.members, final.folds, final.families) == (members, 10, None)


def test_a_trial_is_one_network_a_fold_at_any_effort():
    cv, weights = cross_validation_of(houses(100), "price"), []
    for effort in "low", "high":
        (result,) = cv.train_folds([FoldJob(replace(QUICK, effort=effort), 4)])
        weights.append(result.work)
    assert weights[0] == weights[1]


@pytest.mark.usefixtures("default_loses")
@pytest.mark.parametrize(("slowdown", "stands"), [(1, False), (12, True)])
def test_a_winner_is_not_trained_past_the_time_limit(slowdown, stands, monkeypatch):
    """On this clock the default takes a second, to train or to measure."""
    now, measure, train = [0.0], CrossValidation.measure, Tuner._train

    def timed(call):
        def wrapped(*arguments):
            now[0] += slowdown if arguments[1].learning_rate else 1
            return call(*arguments)

        return wrapped

    monkeypatch.setattr(CrossValidation, "measure", timed(measure))
    monkeypatch.setattr(Tuner, "_train", timed(train))
    options, faster = NetworkOptions(epochs=2, members=5, seconds=20), (0, 0, 0, 0, 1, 0, 0)
    table, clock = labelled(houses(), "price"), lambda: now[0]
    tuned = Tuner(table, DataOptions(), options, 0, 1, clock=clock, search=choosing(faster)).run()
    assert tuned.seconds <= 20
    assert ("learning_rate" not in tuned.options, bool(tuned.warnings)) == (stands, stands)


def test_a_model_of_one_network_has_the_score_of_one(monkeypatch):
    sizes, logits = [], Ensemble.logits

    def spy(ensemble, inputs, *rest):
        sizes.extend([len(ensemble.members)] * (len(inputs) == 21))
        return logits(ensemble, inputs, *rest)

    monkeypatch.setattr(Ensemble, "logits", spy)
    cv = cross_validation_of(houses(105), "price")
    for members in 1, 5:
        cv.measure(replace(QUICK, members=members))
    assert sizes == [1, 5]
