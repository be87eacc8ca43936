import threading

import joblib
import numpy as np
import pytest

import bouton

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def steps(seed=0):
    return bouton.Network([2, 2, 1], activation="step", output="step", seed=seed)


def by_hand(network, x):
    for weights, thresholds in zip(network.weights, network.thresholds, strict=True):
        x = (np.asarray(x) @ weights >= thresholds).astype(float)
    return x.ravel().tolist()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", ["anneal", "genetic"])
def test_two_hidden_step_neurons_learn_xor(method, seed):
    network = steps(seed)
    found = network.search(X, XOR, method=method)
    assert (found.cost, found.stopped_by) == (0, "stop_cost")
    assert by_hand(network, X) == network.predict(X).ravel().tolist() == XOR


@pytest.mark.parametrize("method", ["auto", "random", "climb", "swarm", "cma", "bayesian"])
def test_each_method_starts_from_the_network_and_leaves_it_at_the_best_cost(method):
    def error():
        return np.mean((network.predict(X).ravel() - XOR) ** 2)

    network = bouton.Network([2, 2, 1], "tanh", "sigmoid", seed=1)
    before = error()
    found = network.search(X, XOR, method=method, evaluations=30 if method == "bayesian" else 300)
    assert found.history.cost[0] == pytest.approx(before, rel=1e-5)
    assert error() == pytest.approx(found.cost, rel=1e-5)
    assert found.cost < before
    assert found.best is not network
    assert np.array_equal(found.best.predict(X), network.predict(X))


def test_a_linear_network_finds_the_weighted_least_squares_line():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(30, 2)), rng.normal(size=30), rng.random(30)
    network = bouton.Network([2, 1], seed=0)
    network.search(x, y, sample_weight=weights, evaluations=1000)
    scale = np.sqrt(weights)
    line = np.linalg.lstsq(np.column_stack([x, -np.ones(30)]) * scale[:, None], y * scale)[0]
    assert [*network.weights[0].ravel(), *network.thresholds[0]] == pytest.approx(line, abs=1e-3)


def test_a_softmax_takes_class_indices():
    network = bouton.Network([1, 3], output="softmax", seed=0)
    network.search([-1, 0, 1], [2, 0, 1], evaluations=500)
    assert network.predict([-1, 0, 1]).argmax(axis=1).tolist() == [2, 0, 1]


def test_every_weight_of_a_wide_network_is_searched():
    network = bouton.Network([3, 70, 2], seed=0)
    before = network.parameters
    network.search(cost=lambda net: -abs(net.weights[0]).sum(), method="random", evaluations=3)
    assert all((after != before[name]).all() for name, after in network.parameters.items())


def test_any_cost_serves_within_the_range_and_the_constraints():
    network = bouton.Network([2, 1], seed=0)
    found = network.search(
        cost=lambda net: -net.predict([1, 1])[0],
        constraints=lambda net: net.weights[0][0, 0] - 0.5,
        weight_range=2,
        evaluations=2000,
    )
    assert found.cost == pytest.approx(-4.5, abs=1e-2)


def test_the_networks_seed_repeats_a_search_and_a_second_search_goes_elsewhere():
    def costs(network):
        return network.search(
            cost=lambda net: abs(net.thresholds[0][0]), evaluations=50
        ).history.cost

    network = steps()
    first = costs(network)
    assert np.array_equal(first, costs(steps()))
    assert not np.array_equal(first, costs(network))


def test_calls_in_threads_do_not_share_a_network():
    barrier, seen = threading.Barrier(2), []

    def cost(network):
        before = network.weights[0]
        if seen:  # The start is evaluated alone.
            barrier.wait(10)
        seen.append(np.array_equal(before, network.weights[0]))
        return before.sum()

    with joblib.parallel_config("threading"):
        steps().search(cost=cost, method="random", population=2, workers=2, evaluations=5)
    assert seen == [True] * 5


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_the_network_keeps_the_best_weights_when_the_search_breaks_off(error):
    network, costs = steps(), []

    def cost(net):
        if len(costs) == 40:
            raise error
        costs.append(float(net.weights[0].sum()))
        return costs[-1]

    with pytest.raises(error) as raised:
        network.search(cost=cost, method="random")
    assert network.weights[0].sum() == raised.value.result.best.weights[0].sum() == min(costs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either rows"),
        ({"x": X}, "either rows"),
        ({"x": X, "y": XOR, "cost": id}, "either rows"),
        ({"x": X, "y": [0, 1]}, "y needs the shape"),
        ({"x": X, "y": XOR, "vectorized": True}, "no option 'vectorized'"),
        ({"x": X, "y": XOR, "weight_range": 0}, "weight_range must be"),
    ],
)
def test_a_wrong_request_is_named(options, message):
    with pytest.raises(bouton.InputError, match=message):
        steps().search(**options)


def test_a_large_network_is_refused():
    with pytest.raises(bouton.InputError, match="takes up to 20,000"):
        bouton.Network([200, 200, 1]).search(cost=id)


def test_a_search_draws_itself():
    from matplotlib.figure import Figure

    found = steps().search(X, XOR)
    best = found.plot(Figure().add_subplot()).lines[-1].get_ydata()
    heat = found.plot(Figure().add_subplot(), "temperature").lines[0].get_ydata()
    assert (best[-1], heat[-1]) == (0, found.history.temperature[-1])
    assert found._repr_html_().count('"picture"') == 2
    assert steps().search(X, XOR, method="genetic")._repr_html_().count('"picture"') == 1
