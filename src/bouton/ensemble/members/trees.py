"""Sums of decision trees, which scikit-learn grows. Prediction needs only their arrays."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.compute.processor import LANES
from bouton.core.arrays import Bools, Floats, Floats32, Ints, Ints32
from bouton.ensemble.kernels.features import LINE
from bouton.ensemble.kernels.trees import (
    DEPTH,
    FEATURE,
    FIRST_OUTPUT,
    IDENTITY,
    LEFT,
    LOG,
    ROOT,
    SPARE_LINES,
    STEP,
    Forests,
    Trees,
    branches_of,
    keys_of,
    sum_trees,
)
from bouton.ensemble.members.stepwise import Arrays, StepwiseMember, stack
from bouton.export.graph import Value
from bouton.objectives.head import OutputHead

# Each output needs trees of its own, or a value in every leaf.
_MOST_OUTPUTS = 12
# A step down a tree takes as long as this many of a network's multiply-adds.
_COST_OF_A_SPLIT = 100
_BY_NODE = "nodes", "thresholds", "values"
# With so many splits or fewer, a tree is quickest to predicate whole. In a larger one a split is
# worth it if enough rows reach it, which the share of the tree that is below it shows.
_MOST_PREDICATED, _LEAST_SHARE = 6 * LANES, 0.5 / LANES


class Tree(NamedTuple):
    """As the library gives it: the nodes are in preorder, and a row goes left if x <= threshold."""

    is_leaf: Bools
    features: Ints
    thresholds: Floats
    left: Ints
    right: Ints
    values: Floats
    """values[node, output], from `first_output` on."""
    depth: int
    first_output: int = 0
    step: int = 0


def pack_trees(trees: Sequence[Tree], bias: Floats, link: int = IDENTITY) -> Arrays:
    """In the kernel's layout, step by step."""
    rows, start = [], 0
    width = trees[0].values.shape[1] if trees else 1
    size = sum(len(tree.is_leaf) for tree in trees)
    nodes, values = np.zeros((size, 2), np.int32), np.zeros((size, width), np.float32)
    thresholds = np.full(size, np.inf)
    for tree in sorted(trees, key=lambda tree: tree.step):
        splits, place = np.flatnonzero(~tree.is_leaf), np.full(len(tree.is_leaf), start)
        place[tree.left[splits]] = left = start + 1 + 2 * np.arange(len(splits))
        place[tree.right[splits]] = left + 1
        nodes[place, LEFT], values[place[tree.is_leaf]] = place, tree.values[tree.is_leaf]
        nodes[place[splits]] = np.column_stack([tree.features[splits], left])
        thresholds[place[splits]] = tree.thresholds[splits]
        rows.append((start, tree.depth, tree.first_output, tree.step))
        start += len(place)
    # Rounded down, so that each float32 falls on the same side as before.
    rounded = thresholds.astype(np.float32)
    return {
        "trees": np.array(rows, np.int32).reshape(-1, 4),
        "nodes": nodes,
        "thresholds": np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded),
        "values": values,
        "bias": bias.astype(np.float32),
        "link": np.array([link], np.int32),
    }


def _kernel_splits(roots: Ints32, nodes: Ints32, thresholds: Floats32) -> dict[str, Any]:
    """The fields of `Trees` that hold the splits, and say which of them to predicate."""
    lines, left, keys = nodes[:, FEATURE] * LINE, nodes[:, LEFT], keys_of(thresholds)
    ends = np.arange(len(left), dtype=np.int32)
    top = np.flatnonzero(left > ends)
    if not (is_all_top := len(top) <= _MOST_PREDICATED * len(roots)):
        sizes, trees = _descendants(left), np.searchsorted(roots, top, "right") - 1
        top = top[sizes[top] >= _LEAST_SHARE * sizes[roots][trees]]
    ends[top] = left[top]
    while ((further := ends[ends[top]]) != ends[top]).any():
        ends[top] = further
    return {
        "lines": lines,
        "branches": branches_of(left, keys),
        "top_splits": np.column_stack([lines[top], keys[top], ends[top], ends[left[top] + 1]]),
        "top_ends": ends[roots],
        "top_starts": np.searchsorted(top, [*roots, len(left)]).astype(np.int32),
        "is_all_top": is_all_top,
    }


def _descendants(left: Ints32) -> Ints:
    """How many each node has. They lie together, from its left child to its last split's right."""
    numbers = np.arange(len(left))
    is_split = left > numbers
    right = left + is_split
    last = np.where(is_split[right], right, np.where(is_split[left], left, numbers))
    while ((further := last[last]) != last).any():
        last = further
    return np.asarray((right[last] + 1 - left) * is_split)


class TreeMember(StepwiseMember):
    @staticmethod
    def _can_learn(head: OutputHead) -> bool:
        return head.outputs <= _MOST_OUTPUTS

    def _keep(self, steps: int) -> None:
        arrays, trees = self.arrays, self.arrays["trees"]
        if len(dropped := trees[trees[:, STEP] >= steps]):
            arrays["trees"] = trees[: -len(dropped)].copy()
            for name in _BY_NODE:
                arrays[name] = arrays[name][: dropped[0, ROOT]].copy()
            vars(self).pop("_splits", None)

    @classmethod
    def stacked_logits(cls, members: Sequence[Self]) -> Callable[[Floats32], Floats32]:
        outputs = len(members[0].arrays["bias"])
        lines = max(len(member.features) for member in members) + outputs + SPARE_LINES
        forests = Forests(members=[member._record() for member in members])
        return stack(sum_trees, forests, lines, len(members), outputs)

    @cached_property
    def _splits(self) -> dict[str, Any]:
        own = self.arrays
        return _kernel_splits(own["trees"][:, ROOT], own["nodes"], own["thresholds"])

    def _record(self) -> Trees:
        return Trees(
            features=self.features.record(),
            leaf_width=self.arrays["values"].shape[1],
            link=self.arrays["link"].item(),
            **{name: self.arrays[name] for name in ("trees", "values", "bias")},
            **self._splits,
        )

    @property
    def parameter_count(self) -> int:
        return len(self.arrays["nodes"]) // 2 * (1 + int(self.arrays["values"].shape[1]))

    @property
    def cost(self) -> int:
        return _COST_OF_A_SPLIT * int(self.arrays["trees"][:, DEPTH].sum())

    def inputs_read(self) -> Ints:
        splits = self.arrays["nodes"][self.arrays["thresholds"] < np.inf]
        return self.features.inputs_of(np.flatnonzero(np.bincount(splits[:, FEATURE])))

    def accepts(self, width: int, embeddings: tuple[int, ...], outputs: int) -> bool:
        whole, real = np.int32, np.float32
        types = {"trees": (whole, 2), "nodes": (whole, 2), "link": (whole, 1), "bias": (real, 1)}
        if not self._has_types(**types, thresholds=(real, 1), values=(real, 2)):
            return False
        trees, nodes, values = (self.arrays[name] for name in ("trees", "nodes", "values"))
        (features, left), thresholds = nodes.T, self.arrays["thresholds"]
        is_split = left != np.arange(len(left))
        return bool(
            self.features.accepts(width)
            and (len(self.arrays["bias"]), trees.shape[1]) == (outputs, 4)
            and len(values) == len(thresholds) == len(nodes)
            and min(trees.min(initial=0), nodes.min(initial=0)) >= 0
            and (trees[:, ROOT] < len(nodes)).all()
            and (left >= np.arange(len(left))).all()
            and (trees[:, FIRST_OUTPUT] <= outputs - values.shape[1]).all()
            and ((features < len(self.features)) & (left < len(nodes) - is_split)).all()
            and np.isposinf(thresholds[~is_split]).all()
        )

    def to_onnx(self, inputs: Value) -> Value:
        own, features = self.arrays, self.features.to_onnx(inputs)
        sums = features.take([0], axis=1) * 0 + own["bias"]
        if len(own["trees"]):
            attributes = _onnx_attributes(own)
            sums += inputs.graph.node("TreeEnsembleRegressor", [features], np.float32, **attributes)
        if (link := own["link"].item()) == IDENTITY:
            return sums
        return (sums if link == LOG else sums / (sums * -1 + 1)).apply("Log")


def _onnx_attributes(arrays: Arrays) -> dict[str, Any]:
    trees, (features, left), values = arrays["trees"], arrays["nodes"].T, arrays["values"]
    nodes, width = np.arange(len(left)), values.shape[1]
    tree, is_leaf = np.searchsorted(trees[:, ROOT], nodes, "right") - 1, left == nodes
    roots = trees[tree, ROOT]
    outputs = trees[tree[is_leaf], FIRST_OUTPUT, None] + np.arange(width)
    return {
        "domain": "ai.onnx.ml",
        "n_targets": len(arrays["bias"]),
        "nodes_treeids": tree,
        "nodes_nodeids": nodes - roots,
        "nodes_featureids": features,
        "nodes_modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
        "nodes_values": np.where(is_leaf, 0.0, arrays["thresholds"]),
        "nodes_truenodeids": np.where(is_leaf, 0, left - roots),
        "nodes_falsenodeids": np.where(is_leaf, 0, left + 1 - roots),
        "target_treeids": tree[is_leaf].repeat(width),
        "target_nodeids": (nodes - roots)[is_leaf].repeat(width),
        "target_ids": outputs.ravel(),
        "target_weights": values[is_leaf].ravel(),
    }
