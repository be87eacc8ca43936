import pickle
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import RESTORE, pickled_names

import bouton
from bouton import Hopfield, InputError
from bouton.cli.demos.memory import letters
from bouton.cli.main import main
from bouton.core.notices import BoutonWarning

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def flipped(patterns, share):
    return np.where(np.random.default_rng(1).random(patterns.shape) < share, -patterns, patterns)


def test_hebbs_weights_and_the_energy_by_hand():
    memory = Hopfield("hebb").fit([[1, 1, -1], [1, -1, 1]])
    assert memory.weights * 3 == pytest.approx(np.array([[0, 0, 0], [0, 0, -2], [0, -2, 0]]))
    assert (memory.energy([1, 1, -1]), memory.energy([1, 1, 1])) == pytest.approx((-2 / 3, 2 / 3))


@settings(max_examples=60)
@given(
    st.sampled_from(["hebb", "projection"]),
    st.integers(1, 30),
    st.integers(2, 60),
    st.sampled_from([0, 0.5]),
)
def test_energy_never_rises_one_neuron_at_a_time(rule, count, neurons, cut):
    memory = Hopfield(rule).fit(signs(count, neurons)).cut_links(cut)
    run = memory.settle(cue := signs(neurons, seed=1))
    assert (np.diff(run.energies) < 0).all()
    assert run.stopped_by == "settled"
    end = np.where(run.pattern > 0, 1, -1)
    assert (end * (memory.weights @ end) > -1e-8).all()
    expected = [-state @ memory.weights @ state / 2 for state in (cue, end)]
    assert run.energies[[0, -1]] == pytest.approx(expected)


def naive_run(weights, cue, update):
    """The state after each step. A neuron's input is summed afresh at each turn."""
    states, random = [cue], np.random.default_rng(0)
    while (states[-1] * (weights @ states[-1]) < -1e-9).any():
        for neurons in random.permutation(len(cue)) if update == "one" else [slice(None)]:
            state = states[-1].copy()
            state[neurons] *= np.where(state[neurons] * (weights[neurons] @ state) < -1e-9, -1, 1)
            if len(states) > 1 and np.array_equal(state, states[-2]):
                return states
            states += [state] * (not np.array_equal(state, states[-1]))
    return states


@pytest.mark.parametrize("update", ["one", "all"])
@pytest.mark.parametrize("rule", ["hebb", "projection"])
def test_many_cues_at_once_run_as_each_does_neuron_by_neuron(rule, update):
    memory = Hopfield(rule, update).fit(truth := signs(45, 300))
    cues = np.vstack([truth[:1], flipped(truth[:2], 0.2), signs(3, 300, seed=2)])
    for cue, recalled in zip(cues, memory.recall(cues), strict=True):
        states = naive_run(memory.weights, cue, update)
        assert (recalled == states[-1]).all()
        energies = [-state @ memory.weights @ state / 2 for state in states]
        assert memory.settle(cue).energies == pytest.approx(energies)


@pytest.mark.parametrize(
    "patterns",
    [signs(5, 40), signs(59, 60), np.tile(signs(6, 20), (9, 1)), 1 - 2 * np.tri(150, 200)],
    ids=["few", "nearly square", "repeated", "one neuron apart"],
)
def test_the_projection_is_that_of_the_pseudo_inverse(patterns):
    expected = np.linalg.pinv(patterns, 1e-10) @ patterns
    np.fill_diagonal(expected, 0)
    assert abs(Hopfield().fit(patterns).weights - expected).max() < 1e-11


def test_updating_all_at_once_can_cycle_between_two_states():
    assert Hopfield("hebb", "all").fit([[1, -1]]).settle([1, 1]).stopped_by == "cycle"
    assert Hopfield("hebb", "one").fit([[1, -1]]).settle([1, 1]).stopped_by == "settled"
    crowded = Hopfield("hebb", "all").fit(signs(30, 100))
    assert crowded.settle(signs(100, seed=1), sweeps=1).stopped_by == "sweeps"


def test_hebbian_recall_breaks_down_near_the_known_capacity():
    def share_held(load, neurons=1000):
        patterns = signs(round(load * neurons), neurons)
        recalled = Hopfield("hebb").fit(patterns).recall(patterns[:20])
        return np.mean((recalled == patterns[:20]).mean(axis=1) > 0.95)

    assert share_held(0.12) >= 0.95
    assert 0.2 < share_held(0.16) < 0.8
    assert share_held(0.20) <= 0.1


@pytest.mark.parametrize("update", ["one", "all"])
def test_the_projection_rule_holds_all_26_letters(update):
    alphabet = letters()
    assert len(np.unique(alphabet, axis=0)) == 26
    with warnings.catch_warnings(action="error"):
        memory = Hopfield(update=update).fit(alphabet)
    assert [memory.settle(letter).steps for letter in alphabet] == [0] * 26
    assert (memory.recall(flipped(alphabet, 0.1)) == alphabet).all()


def test_memories_that_cannot_work_say_so():
    with pytest.warns(BoutonWarning, match="cannot hold 2. of these 26"):
        Hopfield("hebb").fit(letters())
    with pytest.warns(BoutonWarning, match="too many for 8 neurons"):
        Hopfield().fit(signs(40, 8))


@pytest.mark.parametrize("spell", [lambda p: p, lambda p: p > 0, lambda p: (p > 0).astype("u1")])
def test_partial_and_noisy_cues_come_back_as_they_were_stored(spell):
    truth = signs(8, 10, 12)
    memory = Hopfield().fit(stored := spell(truth))
    partial = stored.astype(float)
    partial[:, 3:] = np.nan
    for cues in spell(flipped(truth, 0.15)), partial:
        np.testing.assert_array_equal(memory.recall(cues), stored, strict=True)
    np.testing.assert_array_equal(memory.recall(partial[2]), stored[2], strict=True)
    assert (memory.settle(partial[2]).nearest, memory.settle(partial[2]).differences) == (2, 0)


def test_held_neurons_keep_even_a_wrong_value():
    memory = Hopfield().fit(truth := signs(3, 50))
    cue = np.concatenate([-truth[0, :1], truth[0, 1:30], np.zeros(20)])
    assert (memory.recall(cue) == truth[0]).all()
    assert np.flatnonzero(memory.recall(cue, hold=True) != truth[0]).tolist() == [0]


def test_recall_survives_cut_links_and_saving(tmp_path):
    whole = Hopfield(seed=3).fit(truth := signs(8, 300))
    cut = whole.cut_links(0.6)
    assert np.mean(cut.weights == 0) == pytest.approx(0.6, abs=0.02)
    assert np.mean(whole.weights == 0) < 0.01
    cut.save(tmp_path / "memory.bouton")
    loaded, cues = bouton.load(tmp_path / "memory.bouton"), flipped(truth, 0.2)
    assert (loaded.recall(cues) == truth).all()
    assert (loaded.settle(cues[0]).energies == cut.settle(cues[0]).energies).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Hopfield().fit([[0, 128, 255]]), "pictures > 127"),
        (lambda: Hopfield().fit([]), "hold nothing"),
        (lambda: Hopfield().fit([[0, 1], [1]]), "one shape"),
        (lambda: Hopfield().recall([1, 0]), "empty"),
        (lambda: Hopfield().fit([[0, 1, 1]]).recall([1, 0]), r"shape \(3,\)"),
        (lambda: Hopfield().fit([[0, 1, 1]]).recall([1, -1, 1]), "holds -1"),
        (lambda: Hopfield().fit([[0, 1, 1]]).energy([[0, 1, 1]] * 2), "one pattern, not 2"),
        (lambda: Hopfield("heb"), "Did you mean 'hebb'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_pickle_names_no_module_that_may_move():
    memory = Hopfield("hebb", "all", seed=3).fit(signs(2, 40)).cut_links(0.5)
    assert pickled_names(memory) == RESTORE
    np.testing.assert_equal(vars(pickle.loads(pickle.dumps(memory))), vars(memory))
    assert repr(pickle.loads(pickle.dumps(Hopfield("hebb")))) == repr(Hopfield("hebb"))


def test_the_demo_restores_letters_with_half_the_links_cut(tmp_path, capsys, few_frames):
    assert main(["demo", "memory", "-o", str(tmp_path)]) == 0
    assert (tmp_path / "memory-settling.gif").exists()
    assert int(re.search(r"\s50%\s+(\d+)%", capsys.readouterr().out)[1]) >= 95
    assert (bouton.load(tmp_path / "letters.bouton").patterns == letters()).all()


def test_masked_values_are_unknown():
    truth, hidden = signs(4, 100), np.arange(100) < 60
    cue = np.ma.masked_array(np.where(hidden, -truth[0], truth[0]), hidden)
    assert (Hopfield().fit(truth).recall(cue) == truth[0]).all()
