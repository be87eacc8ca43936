"""What every `Member` must do. A registered family joins these tests by itself."""

import json
import pickle

import numpy as np
import pytest
from examples import houses, sales
from oracles import run_onnx

from bouton.ensemble.checkpoints import fingerprint
from bouton.ensemble.folds import Split
from bouton.ensemble.members.registry import FAMILIES
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.recipes.table import TableRecipe
from bouton.ensemble.training import train_members
from bouton.export.graph import Graph
from bouton.files.options import ReadOptions
from bouton.model.table_encoding import encode_table
from bouton.network.run import Run
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions

SPLIT = Split.of(np.arange(300), np.arange(300, 400))
TABLES = {"price": houses(), "dear": sales()}


class Case:
    def __init__(self, family, target):
        table = read_labelled_table(TABLES[target], target, None, DataOptions(), ReadOptions())
        self.preprocessor, _, self.dataset = encode_table(
            table, DataOptions(), np.random.default_rng(0)
        )
        self.family, self.head = FAMILIES[family], self.dataset.fit_head()
        self.data, self.inputs = self.dataset.training_data(self.head), self.dataset.inputs

    def untrained(self, seed=0):
        rng = np.random.default_rng(seed)
        recipe = TableRecipe(self.preprocessor.encoding, NetworkOptions(), rng)
        runs = [Run("epochs", [], kept_epoch=15, steps=0, seconds=0.0)]
        return self.family.propose(recipe.later_context(self.head, len(SPLIT.train), runs))[0][0]

    def trained(self, split=SPLIT, data=None, threads=1):
        train_members([member := self.untrained()], [split], data or self.data, threads)
        member.finish_round([member])
        return member


@pytest.fixture(scope="module", params=[(f, t) for f in FAMILIES for t in TABLES], ids=str)
def case(request):
    return Case(*request.param)


def test_it_beats_the_prior_on_the_validation_rows(case):
    rows, head = SPLIT.validation, case.head
    logits, y = case.trained().logits(case.inputs[rows]), case.dataset.y[rows]
    assert (logits.shape, logits.dtype) == ((len(rows), head.outputs), np.float32)
    prior = np.tile(head.prior, (len(rows), 1))
    assert head.errors(logits, y).mean() < 0.5 * head.errors(prior, y).mean()


def test_it_learns_nothing_from_other_rows_whatever_the_threads(case):
    split, targets = Split.of(SPLIT.train[:250], SPLIT.train[250:]), case.data.targets.copy()
    targets[SPLIT.validation] = targets[0]
    other = case.trained(split, case.data._replace(targets=targets), threads=2)
    np.testing.assert_array_equal(
        other.logits(case.inputs), case.trained(split).logits(case.inputs)
    )


def test_a_row_gets_the_same_logits_alone(case):
    member = case.trained()
    stacked, expected = case.family.stacked_logits([member, member]), member.logits(case.inputs)
    np.testing.assert_array_equal(stacked(case.inputs), [expected] * 2)
    np.testing.assert_array_equal(stacked(case.inputs[5:6]), [expected[5:6]] * 2)


def test_a_copy_resumes_from_a_snapshot_to_the_same_end(case):
    """As on a cluster, and after a checkpoint."""
    member, snapshots = case.untrained(), []
    copy = pickle.loads(pickle.dumps(member))
    assert fingerprint(copy.fingerprint()) == fingerprint(member.fingerprint())
    job = member.fit(case.data, SPLIT, 1)
    list(job.slices(lambda: snapshots.append(job.snapshot())))
    resumed = copy.fit(case.data, SPLIT, 1)
    resumed.resume(snapshots[len(snapshots) // 2])
    list(resumed.slices(lambda: None))
    assert resumed.is_over
    assert resumed.finish().history == job.finish().history
    np.testing.assert_array_equal(copy.logits(case.inputs), member.logits(case.inputs))


def test_it_is_saved_as_arrays_and_json(case):
    member = case.trained()
    saved = member.to_saved()
    loaded = case.family.from_saved(saved._replace(facts=json.loads(json.dumps(saved.facts))))
    np.testing.assert_array_equal(loaded.logits(case.inputs), member.logits(case.inputs))
    assert loaded.parameter_count == member.parameter_count > 0
    width, embeddings = case.preprocessor.width, case.preprocessor.embeddings
    assert loaded.accepts(width, embeddings, case.head.outputs)
    assert not loaded.accepts(1, embeddings, case.head.outputs)
    assert not loaded.accepts(width, embeddings, case.head.outputs + 1)


def test_onnx_gives_the_same_logits(case):
    member, graph = case.trained(), Graph(["x"])
    logits = member.to_onnx(graph.input("x", case.inputs, case.inputs.shape[1:], meaning=""))
    np.testing.assert_allclose(run_onnx(graph, logits), member.logits(case.inputs), atol=1e-4)


def test_its_logits_depend_on_just_the_inputs_that_it_names(case):
    member, rows = case.trained(), case.inputs[:]
    logits, moved = member.logits(rows), []
    for number in range(rows.shape[1]):
        changed = rows.copy()
        changed[:, number] = np.roll(rows[:, number], 1)
        moved.append((member.logits(changed) != logits).any())
    np.testing.assert_array_equal(member.inputs_read(), np.flatnonzero(moved))


def test_it_does_without_the_inputs_that_it_was_not_given(case):
    encoding, rng = case.preprocessor.encoding, np.random.default_rng(0)
    recipe = TableRecipe(encoding, NetworkOptions(), rng, selected=(np.array([1, 2]),) * 5)
    runs = [Run("epochs", [], kept_epoch=15, steps=0, seconds=0.0)]
    member = case.family.propose(recipe.later_context(case.head, len(SPLIT.train), runs))[0][0]
    train_members([member], [SPLIT], case.data, 1)
    member.finish_round([member])
    narrow = encoding.with_inputs(kept := encoding.sources > 0)
    pruned = member.with_inputs(kept)
    assert pruned.accepts(narrow.width, narrow.embeddings, case.head.outputs)
    logits = pruned.logits(case.inputs[:, kept])
    np.testing.assert_allclose(logits, member.logits(case.inputs), atol=1e-6)
