"""The callback of `bouton.train`: it changes nothing, and a model that it stops is a whole one."""

from concurrent.futures import wait

import numpy as np
import polars as pl
import pytest

import bouton
from bouton.core.notices import BoutonWarning
from bouton.model.pipeline import STAND_IN_SHARE

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 300))
TABLE = pl.DataFrame({"a": A, "b": B, "y": 3 * A + NOISE})
DATED = TABLE.with_columns(day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(300)))
SMALL = {"hidden": "16", "members": 5, "families": "network", "threads": 1}


@pytest.fixture(autouse=True)
def _polled_often(monkeypatch):
    monkeypatch.setattr("bouton.compute.threads.wait", lambda jobs, timeout: wait(jobs, 0.001))


def test_a_callback_sees_the_progress_and_changes_no_bit():
    seen, shares = [], []
    plain = bouton.train(TABLE, "y", epochs=600, **SMALL)
    watched = bouton.train(
        TABLE, "y", epochs=600, callback=seen.append, progress=shares.append, **SMALL
    )
    assert (watched.predict(TABLE) == plain.predict(TABLE)).all()
    assert watched.summary.stopped_by == plain.summary.stopped_by
    assert shares
    assert [step.progress for step in seen] == [*shares, 1]
    assert 0 < seen[0].seconds < seen[-1].seconds


@pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
@pytest.mark.parametrize(
    ("options", "share"), [({}, 0), ({"validation": TABLE[:99]}, 0), ({"compact": True}, 0.1)]
)
def test_a_stopped_model_is_finished_and_saves(options, share, tmp_path):
    answers = []

    def stop(step):
        answers.append(step.progress > share)
        return answers[-1]

    model = bouton.train(TABLE, "y", epochs=2000, callback=stop, **SMALL, **options)
    assert answers.index(True) == len(answers) - 1
    assert max(run.epochs for run in model.runs) < 2000
    assert model.summary.held_out.rows == (99 if "validation" in options else 300)
    model.save(tmp_path / "model.bouton")
    loaded = bouton.load(tmp_path / "model.bouton")
    assert loaded.summary.stopped_by == "callback"
    low, high = loaded.predict_range(TABLE, 0.9)
    assert ((low < TABLE["y"].to_numpy()) & (TABLE["y"].to_numpy() < high)).mean() > 0.8


@pytest.mark.parametrize("share", [0, 1 - STAND_IN_SHARE])
def test_a_run_that_stops_before_its_latest_rows_are_scored_says_so(share):
    with pytest.warns(BoutonWarning, match="the scores are cross-validated"):
        model = bouton.train(
            DATED, "y", time="day", epochs=600, callback=lambda step: step.progress > share, **SMALL
        )
    assert (model.summary.stopped_by, model.summary.validation) == ("callback", None)


@pytest.mark.parametrize("share", [0, 1 - STAND_IN_SHARE])
def test_ctrl_c_is_not_taken_for_the_callbacks_stop(share):
    def press(step):
        if step.progress > share:
            raise KeyboardInterrupt

    with pytest.raises(bouton.Interrupted):
        bouton.train(DATED, "y", time="day", epochs=600, callback=press, **SMALL)
