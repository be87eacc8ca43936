"""Extremely randomised trees (Geurts et al., 2006), which follow fine detail and repeated rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from bouton.ensemble.kernels.predict import IDENTITY, LOG, LOGIT
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.stepwise import Arrays, Examples, MayGoOn, StepwisePlan
from bouton.ensemble.members.trees import Tree, TreeMember, pack_trees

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
        if not (cls._can_learn(head) and trees and _FEWEST_ROWS <= context.rows <= _MOST_ROWS):
            return []
        return [cls._round(context, _MOST_ROWS, {"trees": trees}, for_trees=True)]

    def _train(
        self, plan: StepwisePlan, train: Examples, validation: Examples, may_go_on: MayGoOn
    ) -> tuple[Arrays, Sequence[float]]:
        from sklearn.tree import ExtraTreeRegressor

        head, (x, y, weights), count = plan.head, train, plan.settings["trees"]
        mean = head.objective.inverse_link(head.prior)
        x, y = np.asfortranarray(x), np.where(np.isnan(y), mean, y)
        settings = {
            # No leaf holds one row's amount.
            "min_samples_leaf": 2 if head.objective.numeric else 1,
            "min_samples_split": max(2, 2 * len(x) // _LEAVES),
            # All of a few features, and ever less of many.
            "max_features": min(x.shape[1], round(2.5 * x.shape[1] ** 0.5)),
            "random_state": np.random.RandomState(plan.seed),
        }
        grown: list[Any] = []
        while not grown or (len(grown) < count and may_go_on(len(grown) / count)):
            tree = ExtraTreeRegressor(**settings).fit(x, y, weights, check_input=False)
            grown.append(tree.tree_)
        # Probabilities are smoothed, so that their logarithms are finite.
        share, bias = (1.0, 0 * mean) if head.objective.numeric else (0.97, 0.02 * mean + 0.003)
        trees = [
            Tree(
                own.children_left < 0,
                own.feature,
                own.threshold,
                own.children_left,
                own.children_right,
                own.value[:, :, 0] * share / len(grown),
                own.max_depth,
            )
            for own in grown
        ]
        return pack_trees(trees, bias, _LINKS[head.objective.activation]), []
