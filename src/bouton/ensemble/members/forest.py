"""Extremely randomised trees (Geurts et al., 2006), which follow fine detail and repeated rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from bouton.core.arrays import Floats, Floats32
from bouton.core.lazy import LazyModule
from bouton.ensemble.kernels.trees import IDENTITY, LOG, LOGIT
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.stepwise import Arrays, Examples, MayGoOn, StepwisePlan
from bouton.ensemble.members.trees import Tree, TreeMember, pack_trees

_sklearn_tree = LazyModule("sklearn.tree")
_LINKS = {"linear": IDENTITY, "softmax": LOG, "sigmoid": LOGIT}
# On more rows, a forest that is fine enough to add anything is too large to keep.
_MOST_ROWS = 30_000
_FEWEST_ROWS = 20
_LEAVES = 1500


class ForestMember(TreeMember):
    family, prior_weight = "forest", 0.7

    @classmethod
    def propose(cls, context: MemberContext) -> list[list[Self]]:
        head, trees = context.head, context.options.preset.forest
        can_learn = cls._can_learn(head) and head.objective.fits_mean
        if not (can_learn and trees and _FEWEST_ROWS <= context.rows <= _MOST_ROWS):
            return []
        # Few rows make small trees, so up to three times as many fit in the same space.
        trees = round(trees * np.clip(2 * _LEAVES / context.rows, 1, 3))
        return [cls._round(context, _MOST_ROWS, {"trees": trees}, for_trees=True)]

    def _train(
        self, plan: StepwisePlan, train: Examples, validation: Examples, may_go_on: MayGoOn
    ) -> tuple[Arrays, Sequence[float]]:
        head, (x, y, weights), count = plan.head, train, plan.settings["trees"]
        link = LOG if head.objective.learns_ratios else _LINKS[head.objective.activation]
        mean = head.prior if link == IDENTITY else head.objective.inverse_link(head.prior)
        known = ~np.isnan(y)
        # Outputs with gaps cannot share leaves, as each learns from rows of its own.
        width, rng = head.outputs if known.all() else 1, np.random.RandomState(plan.seed)
        parts = {
            first: (np.asfortranarray(x[rows]), y[rows, first : first + width], weights[rows])
            for first in range(0, head.outputs, width)
            if (rows := known[:, first]).any()
        }
        grown: list[list[Any]] = []
        while not grown or (len(grown) < count and may_go_on(len(grown) / count)):
            grown.append([_grow(*part, head.objective.numeric, rng) for part in parts.values()])
        # Probabilities and ratios are smoothed, so that their logarithms are finite.
        share, bias = (1.0, 0 * mean) if link == IDENTITY else (0.97, 0.02 * mean + 0.003)
        trees = [
            Tree(
                own.children_left < 0,
                own.feature,
                own.threshold,
                own.children_left,
                own.children_right,
                own.value[:, :, 0] * share / len(grown),
                own.max_depth,
                first,
            )
            for step in grown
            for first, own in zip(parts, step, strict=True)
        ]
        bias = np.where(known.any(axis=0), bias, mean)
        return pack_trees(trees, bias, link), []


def _grow(
    x: Floats32, y: Floats, weights: Floats, is_numeric: bool, rng: np.random.RandomState
) -> Any:
    tree = _sklearn_tree.ExtraTreeRegressor(
        # No leaf holds one row's amount.
        min_samples_leaf=2 if is_numeric else 1,
        min_samples_split=max(2, 2 * len(x) // _LEAVES),
        # All of a few features, and ever less of many.
        max_features=min(x.shape[1], round(2.5 * x.shape[1] ** 0.5)),
        random_state=rng,
    )
    return tree.fit(x, y, weights, check_input=False).tree_
