"""Sums of decision trees, which scikit-learn grows. Prediction needs only their arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.core.arrays import Bools, Floats, Floats32, Ints
from bouton.ensemble.kernels import predict
from bouton.ensemble.kernels.predict import DEPTH, FEATURE, FIRST_OUTPUT, LEFT, ROOT, STEP
from bouton.ensemble.members.stepwise import Arrays, StepwiseMember, stack
from bouton.export.graph import Value
from bouton.objectives.head import OutputHead

# Each output needs trees of its own, or a value in every leaf.
_MOST_OUTPUTS = 12
# A step down a tree takes as long as this many of a network's multiply-adds.
_COST_OF_A_SPLIT = 100


class Tree(NamedTuple):
    """As the library gives it: node 0 is the root, and a row goes left if x <= threshold."""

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


def pack_trees(trees: Sequence[Tree], bias: Floats, link: int = predict.IDENTITY) -> Arrays:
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


class TreeMember(StepwiseMember):
    @staticmethod
    def _can_learn(head: OutputHead) -> bool:
        return head.outputs <= _MOST_OUTPUTS

    def _keep(self, steps: int) -> None:
        arrays, trees = self.arrays, self.arrays["trees"]
        if len(dropped := trees[trees[:, STEP] >= steps]):
            arrays["trees"] = trees[: -len(dropped)].copy()
            for name in "nodes", "thresholds", "values":
                arrays[name] = arrays[name][: dropped[0, ROOT]].copy()

    @classmethod
    def stacked_logits(cls, members: Sequence[Self]) -> Callable[[Floats32], Floats32]:
        names = "sources", "table", "trees", "nodes", "thresholds", "values", "bias"
        fixed = [(*(m.arrays[name] for name in names), m.arrays["link"].item()) for m in members]
        outputs, scratch = len(members[0].arrays["bias"]), ((2, predict.BLOCK), np.int32)
        return stack(predict.sum_trees, fixed, outputs, scratch)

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
        (features, left), can_go_right = nodes.T, self.arrays["thresholds"] < np.inf
        return bool(
            self.features.accepts(width)
            and (len(self.arrays["bias"]), trees.shape[1]) == (outputs, 4)
            and len(values) == len(can_go_right) == len(nodes)
            and min(trees.min(initial=0), nodes.min(initial=0)) >= 0
            and (trees[:, ROOT] < len(nodes)).all()
            and (trees[:, FIRST_OUTPUT] <= outputs - values.shape[1]).all()
            and ((features < len(self.features)) & (left < len(nodes) - can_go_right)).all()
        )

    def to_onnx(self, inputs: Value) -> Value:
        own, features = self.arrays, self.features.to_onnx(inputs)
        sums = features.take([0], axis=1) * 0 + own["bias"]
        if len(own["trees"]):
            attributes = _onnx_attributes(own)
            sums += inputs.graph.node("TreeEnsembleRegressor", [features], np.float32, **attributes)
        if (link := own["link"].item()) == predict.IDENTITY:
            return sums
        return (sums if link == predict.LOG else sums / (sums * -1 + 1)).apply("Log")


def _onnx_attributes(arrays: Arrays) -> dict[str, Any]:
    trees, (features, left), values = arrays["trees"], arrays["nodes"].T, arrays["values"]
    nodes, width = np.arange(len(left)), values.shape[1]
    tree, is_leaf = np.searchsorted(trees[:, ROOT], nodes, "right") - 1, left == nodes
    roots = trees[tree, ROOT]
    outputs = trees[tree[is_leaf], FIRST_OUTPUT, None] + np.arange(width)
    lists = {
        "nodes_treeids": tree,
        "nodes_nodeids": nodes - roots,
        "nodes_featureids": features,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_values": np.where(is_leaf, 0.0, arrays["thresholds"]),
        "nodes_truenodeids": np.where(is_leaf, 0, left - roots),
        "nodes_falsenodeids": np.where(is_leaf, 0, left + 1 - roots),
        "target_treeids": tree[is_leaf].repeat(width),
        "target_nodeids": (nodes - roots)[is_leaf].repeat(width),
        "target_ids": outputs.ravel(),
        "target_weights": values[is_leaf].ravel(),
    }
    facts = {"domain": "ai.onnx.ml", "n_targets": len(arrays["bias"])}
    return facts | {name: array.tolist() for name, array in lists.items()}
