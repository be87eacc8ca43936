"""The kernels of trees and linear models, against plain NumPy and the library that grows trees."""

import numpy as np
import pytest
from sklearn.tree import ExtraTreeRegressor

from bouton.ensemble import ensemble
from bouton.ensemble.kernels.features import BLOCK
from bouton.ensemble.kernels.trees import LEFT, LOG
from bouton.ensemble.members.features import Features
from bouton.ensemble.members.forest import ForestMember
from bouton.ensemble.members.linear import LinearMember
from bouton.ensemble.members.trees import Tree, pack_trees
from bouton.objectives.head import OutputHead
from bouton.objectives.regression import Regression

# One row, less than a vector, and blocks with a ragged end.
ROWS = [1, 7, 30, 2 * BLOCK + 37]
WIDTH = 5
COPIES = {
    "sources": np.array([[number, 0, 0, 0, 0] for number in range(WIDTH)], np.int32),
    "table": np.empty(0, np.float32),
}


def inputs(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, WIDTH)).astype(np.float32)


def forest(leaves, outputs):
    """Its last tree is one leaf."""
    x, y = inputs(1500, seed=leaves), np.random.default_rng(0).uniform(1, 2, (1500, outputs))
    # Without a most number of leaves, the library numbers the nodes in preorder.
    shapes = [{"min_samples_split": 2 * 1500 // leaves}] * 3 + [{"min_samples_split": 1501}]
    grown = [ExtraTreeRegressor(**own, random_state=n).fit(x, y) for n, own in enumerate(shapes)]
    trees = [
        Tree(
            own.children_left < 0,
            own.feature,
            own.threshold,
            own.children_left,
            own.children_right,
            own.value[:, :, 0],
            own.max_depth,
        )
        for own in (tree.tree_ for tree in grown)
    ]
    return ForestMember(COPIES | pack_trees(trees, np.ones(outputs), LOG)), grown


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("rows", ROWS)
def test_small_and_large_trees_sum_as_the_library_predicts(rows, outputs):
    members, forests = zip(forest(8, outputs), forest(1000, outputs), strict=True)
    x = inputs(rows)
    x[0, forests[0][0].tree_.feature[0]] = members[0].arrays["thresholds"][0]
    expected = [1 + sum(tree.predict(x).reshape(rows, -1) for tree in own) for own in forests]
    logits = ForestMember.stacked_logits(members)(x)
    np.testing.assert_allclose(logits, np.log(expected), rtol=1e-6)
    np.testing.assert_array_equal(members[1].logits(x[-1:]), logits[1, -1:])


@pytest.mark.parametrize("repeats", [1, 9])
@pytest.mark.parametrize("threshold", [-3e38, -1.5, -1e-45, -0.0, 0.0, 1e-45, 1.5, 3e38])
def test_a_split_orders_every_kind_of_float_as_numpy_does(threshold, repeats):
    sizes, x = [0, 1e-45, 1.5, 1.5000001, 3e38, np.inf, np.nan], inputs(14 * repeats)
    x[:, 0], threshold = np.tile([*sizes, *np.negative(sizes)], repeats), np.float32(threshold)
    nodes = np.array([False, True, True]), np.zeros(3, int), np.full(3, threshold)
    stump = Tree(*nodes, np.array([1, 0, 0]), np.array([2, 0, 0]), np.array([[0], [0], [1]]), 1)
    member = ForestMember(COPIES | pack_trees([stump], np.zeros(1)))
    np.testing.assert_array_equal(member.logits(x)[:, 0], x[:, 0] > threshold)


@pytest.mark.parametrize("rows", [0, 1, 50, 700])
def test_an_ensemble_gives_the_same_bits_in_slices_of_any_cost(rows, monkeypatch):
    members, x = (forest(8, 1)[0], forest(1000, 1)[0]), inputs(rows)
    head = OutputHead(Regression(), np.zeros(1), np.zeros(1), np.ones(1), -99, 99)
    whole = ensemble.Ensemble(members, head, (0.3, 0.7)).logits(x)
    np.testing.assert_allclose(whole, 0.3 * members[0].logits(x) + 0.7 * members[1].logits(x), 1e-6)
    monkeypatch.setattr(ensemble, "_COST_OF_A_SLICE", 7 * sum(own.cost for own in members))
    np.testing.assert_array_equal(ensemble.Ensemble(members, head, (0.3, 0.7)).logits(x, 2), whole)


@pytest.mark.parametrize("fault", ["a loop", "a right child past the end", "a leaf that moves"])
def test_trees_that_a_row_could_not_leave_or_could_fall_out_of_are_refused(fault):
    member, _ = forest(8, 1)
    assert member.accepts(WIDTH, (), 1)
    left = member.arrays["nodes"][:, LEFT]
    if fault == "a loop":
        left[1] = 0
    elif fault == "a right child past the end":
        left[0] = len(left) - 1
    else:
        member.arrays["thresholds"][-1] = 0
    assert not member.accepts(WIDTH, (), 1)


@pytest.mark.parametrize("cosines", [0, 9])
@pytest.mark.parametrize("rows", ROWS)
def test_a_linear_model_sums_its_features_and_their_cosines(rows, cosines):
    rng, x = np.random.default_rng(1), inputs(rows)
    frequencies = 3 * rng.normal(size=(cosines, WIDTH + 1)).astype(np.float32)
    coefficients = rng.normal(size=(1, WIDTH + cosines + 1, 3)).astype(np.float32)
    member = LinearMember(COPIES | {"frequencies": frequencies, "coefficients": coefficients})
    ones = np.ones((rows, 1))
    basis = np.hstack([x, np.cos(np.hstack([x, ones]) @ frequencies.T), ones])
    np.testing.assert_allclose(member.logits(x), basis @ coefficients[0], atol=3e-5)
    np.testing.assert_array_equal(member.logits(x[-1:]), member.logits(x)[-1:])


@pytest.mark.parametrize("rows", ROWS)
def test_features_are_copied_unclipped_and_looked_up(rows):
    rng = np.random.default_rng(rows)
    number, code, level = rng.uniform(-4, 4, rows), *rng.integers(4, size=(2, rows))
    x = np.column_stack([number / np.sqrt(1 + (number / 3) ** 2), code, np.eye(4)[level, 1:]])
    sources = [[0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [1, 0, 0, 4, 0], [2, 3, 4, 4, 0]]
    table = rng.normal(size=8).astype(np.float32)
    features = Features(np.array(sources, np.int32), table).transform(x)
    expected = np.column_stack([x[:, 0], number, table[code], table[4 + level]])
    np.testing.assert_allclose(features, expected, rtol=1e-5)
