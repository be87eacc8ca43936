"""Recording and callbacks: they show what really happened, and change none of it."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import bouton
from bouton.core.recording import Recorder, thinned
from bouton.report import plots
from bouton.routes.options import METHODS
from bouton.search.minimize import METHODS as SEARCHES

RNG = np.random.default_rng(0)
X = RNG.normal(size=(700, 2))
Y = (X[:, 0] * X[:, 1] > 0).astype(int)
CITIES = RNG.random((30, 2))


def bowl(point):
    return (point**2).sum()


@given(st.integers(2, 100), st.integers(0, 3000))
def test_a_recorder_is_bounded_and_spans_the_run(most, steps):
    recorder = Recorder(most)
    for step in range(steps):
        recorder.offer(lambda step=step: step)
    kept = recorder.finish(steps)
    assert kept == sorted(set(kept)) == thinned(steps + 1, most)
    assert (kept[0], kept[-1]) == (0, steps)
    assert min(most // 2, steps + 1) <= len(kept) <= most
    assert np.diff(kept).max(initial=0) <= max(10 * steps / most, 1)
    if steps < most:
        assert len(kept) == steps + 1


def test_a_long_run_takes_few_snapshots():
    recorder, taken = Recorder(80), []
    while recorder.due < 10**12:
        recorder.offer(lambda: taken.append(0), recorder.due)
    assert len(taken) < 1000


@pytest.mark.parametrize(
    ("sizes", "output", "options"),
    [
        ([2, 9, 2], "softmax", {"optimizer": "adam", "dropout": 0.2, "schedule": "cosine"}),
        ([2, 9, 1], "sigmoid", {"batch_size": 300, "momentum": 0.9, "stop_error": 0.0}),
        ([2, 9, 1], "linear", {"shuffle": False, "validation": (X[:50], Y[:50]), "patience": 1}),
        ([2, 1], "step", {"sample_weight": abs(X[:, 0]), "stop_accuracy": 0.3}),
    ],
)
def test_watching_changes_no_bit_of_training(sizes, output, options):
    plain, watched = (bouton.Network(sizes, output=output, seed=1) for _ in range(2))
    seen = []
    run = plain.train(X, Y, epochs=4, **options)
    other = watched.train(X, Y, epochs=4, record=30, callback=seen.append, **options)
    assert pickle.dumps(plain) == pickle.dumps(watched)
    assert (run.history, run.steps, run.stopped_by) == (seen, other.steps, other.stopped_by)
    assert other.history == seen
    assert 5 < len(other.recording.snapshots) <= 30
    assert "recording" not in other.to_json()


def test_watching_changes_no_bit_of_a_convolutional_network():
    images, labels = X.reshape(56, 5, 5, 1), Y[:56]
    sizes = [(5, 5, 1), bouton.Conv(4), bouton.Pool(2), 2]
    plain, watched = (bouton.Network(sizes, output="softmax", seed=0) for _ in range(2))
    plain.train(images, labels, epochs=2, batch_size=10)
    run = watched.train(images, labels, epochs=2, batch_size=10, record=True)
    assert pickle.dumps(plain) == pickle.dumps(watched)
    assert len(run.animate().labels) == 14


@pytest.mark.filterwarnings("ignore:.*perceptron")
def test_a_perceptrons_snapshots_are_its_corrections():
    x, y = X[:20], X[:20] @ [1, 2] > 0.5
    neuron = bouton.Network.from_weights([[[-1], [0.3]]], [[0.2]])
    run = neuron.train(x, y, shuffle=False, epochs=3, record=True)
    weights, threshold, expected = np.array([-1, 0.3]), 0.2, []
    for row, target in [*zip(x, y, strict=True)] * 3:
        if error := int(target) - int(row @ weights >= threshold):
            weights, threshold = weights + 0.1 * error * row, threshold - 0.1 * error
            expected.append([*weights, *row])
    found = [
        [*own.parameters["weights.1"][:, 0], *own.row] for own in run.recording.snapshots[1:-1]
    ]
    assert len(expected) > 10
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_callback_stops_training_and_sees_the_live_network():
    net, errors = bouton.Network([2, 5, 1], seed=0), []

    def watch(epoch):
        errors.append(np.mean((net.predict(X)[:, 0] - Y) ** 2))
        return epoch.epoch == 3

    run = net.train(X, Y, validation=(X, Y), callback=watch)
    assert (run.stopped_by, run.epochs) == ("callback", 3)
    assert errors == pytest.approx([epoch.validation_error for epoch in run.history], rel=1e-4)


def test_an_animation_holds_little_beside_the_recording():
    rows = np.resize(X, (20, 300))
    run = bouton.Network([300, 300, 1], seed=0).train(
        rows, Y[:20], batch_size=1, epochs=2, learning_rate=1e-4, record=40
    )
    recorded = len(run.recording.snapshots) * 4 * 300**2
    bouton.Network([2, 1]).train(X, Y, epochs=1, record=2).animate()  # For its imports.
    tracemalloc.start()
    run.animate()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < recorded


def test_the_perceptron_estimator_is_watched_and_still_pickles():
    fitted = bouton.Perceptron().fit(X, X[:, 0] > 0, record=True, callback=lambda epoch: True)
    assert fitted.n_iter_ == 1
    assert "correction" in fitted.run_.animate().labels[0]
    assert pickle.loads(pickle.dumps(fitted)).run_.recording is None


def test_a_trace_with_momentum_foretells_the_next_step():
    net = bouton.Network([2, 3, 1], "sigmoid", "sigmoid", seed=0)
    step = {"learning_rate": 0.5, "momentum": 0.9}
    for row in range(3):
        trace, before = net.trace(X[row], Y[row], **step), net.weights + net.thresholds
        net.train(X[row : row + 1], Y[row : row + 1], epochs=1, **step)
        told = [own.weight_changes for own in trace.layers]
        told += [own.threshold_changes for own in trace.layers]
        for old, change, new in zip(before, told, net.weights + net.thresholds, strict=True):
            np.testing.assert_allclose(old + change, new, atol=1e-6)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_a_map_is_watched_unchanged_and_can_be_stopped(method, tmp_path):
    def new():
        return bouton.SelfOrganizingMap((4, 5), method=method, epochs=6, radius=3, random_state=0)

    seen = []
    watched = new().fit(X, record=20, callback=seen.append)
    assert (watched.weights_ == new().fit(X).weights_).all()
    assert [own.epoch for own in seen] == [1, 2, 3, 4, 5, 6]
    assert seen[0].radius == pytest.approx(3 if method == "batch" else 3 ** (5 / 6))
    assert seen[-1].radius == pytest.approx(1)
    stopped = new().fit(X, callback=lambda own: own.epoch == 2)
    assert stopped.map_.epochs == 2
    assert (stopped.weights_ == seen[1].weights).all()
    # The recording holds rows, and so must stay out of what is saved.
    assert len(pickle.dumps(watched)) == len(pickle.dumps(new().fit(X)))


@pytest.mark.parametrize("ends", [{}, {"start": 3, "end": 7}])
@pytest.mark.parametrize("method", METHODS)
def test_a_route_is_watched_unchanged_and_can_be_stopped(method, ends):
    options, seen = {"seed": 0, "iterations": 6000, "threads": 1, **ends}, []
    plain = bouton.route(CITIES, method, **options)
    watched = bouton.route(CITIES, method, record=10, callback=seen.append, **options)
    assert watched.order.tolist() == plain.order.tolist() == seen[-1].order.tolist()
    assert (watched.iterations, watched.stopped_by) == (plain.iterations, plain.stopped_by)
    assert len(watched.recording.steps) <= 10
    for step in seen:
        path = CITIES[step.order if ends else np.append(step.order, step.order[0])]
        assert step.length == pytest.approx(np.hypot(*np.diff(path, axis=0).T).sum())
        for order in step.trying:
            assert sorted(order) == list(range(30))
            assert not ends or (order[0], order[-1]) == (3, 7)
    stopped = bouton.route(CITIES, method, callback=lambda step: True, **options)
    assert stopped.length == pytest.approx(seen[0].length)
    assert stopped.stopped_by == "callback" or method == "nearest"
    assert pickle.loads(pickle.dumps(watched)).recording is None


@pytest.mark.parametrize("threads", [1, 2])
def test_a_routes_callback_sees_the_bound_rise_and_can_stop_the_proof(threads):
    places, seen = np.random.default_rng(1).random((70, 2)), []
    whole = bouton.route(places, seed=0, threads=threads, callback=seen.append)
    bounds = [step.bound for step in seen]
    assert bounds == sorted(bounds)
    assert bounds[-1] == pytest.approx(whole.bound)
    in_proof = [step.bound for step in seen if step.iterations == whole.iterations]
    assert len(set(in_proof)) > 3
    seen.clear()

    def stop(step):
        seen.append(step)
        return step.bound > min(in_proof)

    stopped = bouton.route(places, seed=0, threads=threads, callback=stop)
    assert (stopped.stopped_by, stopped.optimal) == ("callback", False)
    assert sum(step.bound > min(in_proof) for step in seen) == 1


@pytest.mark.parametrize("method", [name for name in SEARCHES if name != "bayesian"])
def test_a_search_is_recorded_unchanged(method):
    options = {"evaluations": 600, "seed": 0}
    plain = bouton.minimize(bowl, [(-1, 2)] * 2, method, **options)
    watched = bouton.minimize(bowl, [(-1, 2)] * 2, method, record=12, **options)
    assert plain.history.tobytes() == watched.history.tobytes()
    recording = pickle.loads(pickle.dumps(watched)).recording
    assert 4 < len(recording.snapshots) <= 12
    for own in recording.snapshots:
        assert own.costs == pytest.approx([*map(bowl, 3 * own.points - 1)])
        assert own.cost == plain.history.best[own.evaluations - 1]


@pytest.mark.parametrize("update", ["one", "all"])
def test_a_memorys_snapshots_have_the_energies_of_their_steps(update):
    patterns = np.random.default_rng(0).choice([-1, 1], (12, 600))
    memory, cue = bouton.Hopfield(update=update).fit(patterns), patterns[0].copy()
    cue[:200] *= -1
    run = memory.settle(cue, record=25)
    assert (run.energies == memory.settle(cue).energies).all()
    states = run.recording.states
    assert len(states) <= 25
    assert (states[0][1] == cue).all()
    assert (run.recording.cue == cue).all()
    assert (states[-1][1] == run.pattern).all()
    for step, state in states:
        assert memory.energy(state) == pytest.approx(run.energies[step])


def test_a_routes_cooling_is_drawn():
    route = bouton.route(CITIES, "anneal", seed=0, temperature=2, cooling_rate=0.001)
    steps, heat = plots.cooling(route, Figure().add_subplot()).lines[0].get_data()
    assert heat == pytest.approx(2 * 0.999**steps)
    assert route.cooling.length.min() >= route.length - 1e-6
    with pytest.raises(bouton.InputError, match="only annealing has"):
        plots.cooling(bouton.route(CITIES, "nearest"))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda net: net.train(X, Y, epochs=1).animate(), "record=True"),
        (lambda net: net.train(X, Y, record="yes"), "record, unless it is True"),
        (lambda net: net.train(X, Y, record=1), "record, unless it is True"),
        (lambda net: net.error_surface(X, Y, record=301), "record, unless it is True"),
        (lambda net: net.train(X, Y, calback=print), "Did you mean 'callback'"),
        (lambda net: bouton.train(X, labels=Y, callback=3), "must be a function"),
        (lambda net: net.train(X, Y, callback=3), "must be a function"),
        (lambda net: bouton.route(CITIES, callback=3), "must be a function"),
        (
            lambda net: net.train(X, Y, epochs=1, record=True).animate("a.mp4"),
            r"\.gif or an \.html",
        ),
        (lambda net: net.train(X, Y, epochs=1, record=True).animate(input="ab"), "'inputs'"),
        (lambda net: net.train(X, Y, epochs=1, record=True).animate(inputs="ab"), "2 names"),
        (lambda net: bouton.Network([2, 3, 1], np.tanh), "not a function.*row of ACTIVATIONS"),
        (lambda net: bouton.Network([2, 3, 1], [abs]), "not a function"),
        (lambda net: bouton.Network([2, 1], output=abs), "not a function"),
        (lambda net: bouton.Network([2, 3, 1], None), "cannot be None"),
        (lambda net: bouton.train(X, labels=Y, activation=abs), "not a function"),
    ],
)
def test_a_mistake_is_explained(attempt, message):
    with pytest.raises(bouton.InputError, match=message):
        attempt(bouton.Network([2, 1], seed=0))
