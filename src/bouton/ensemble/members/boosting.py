"""Gradient-boosted trees (Friedman, 2001), grown by scikit-learn's histogram boosting."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from bouton.core.arrays import Floats
from bouton.core.lazy import LazyModule
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.stepwise import Arrays, Examples, MayGoOn, StepwisePlan, summed_curves
from bouton.ensemble.members.trees import Tree, TreeMember, pack_trees

_sklearn_ensemble = LazyModule("sklearn.ensemble")
# The logit of a class that a fold's training rows lack.
_ABSENT = -8.0
_FEWEST_ROWS, _MOST_ROWS = 40, 100_000


class BoostingMember(TreeMember):
    family, gil_bound_rows = "boosting", 20_000

    @classmethod
    def propose(cls, context: MemberContext) -> list[list[Self]]:
        head, rows = context.head, context.rows
        if not cls._can_learn(head) or rows < _FEWEST_ROWS:
            return []
        rounds = []
        for rate, size, share in context.options.preset.boosting:
            # Each output takes a tree a step, so many outputs take fewer, longer steps.
            rate = min(rate * max(head.outputs / 2, 1) ** 0.5, 0.4)
            settings = {
                "learning_rate": rate,
                "max_iter": round(context.options.preset.boosting_length / rate),
                "n_iter_no_change": math.ceil(1.8 / rate),
                # More rows can tell more interactions from noise.
                "max_leaf_nodes": round(size * min(max(rows**0.5 / 5, 6), 40)),
                "max_features": share,
                "min_samples_leaf": 5,
                "l2_regularization": 3.0,
                "tol": 3e-5 * head.logit_scale**2,
            }
            if head.objective.learns_ratios:  # Skewed targets make a small leaf's step erratic.
                leaf_rows = min(max(rows // 30, 5), 20)
                settings |= {"min_samples_leaf": leaf_rows, "l2_regularization": 1.5 * leaf_rows}
            rounds.append(cls._round(context, _MOST_ROWS, settings, for_trees=True))
        return rounds

    def _train(
        self, plan: StepwisePlan, train: Examples, validation: Examples, may_go_on: MayGoOn
    ) -> tuple[Arrays, Sequence[float]]:
        head, trees, curves = plan.head, list[Tree](), []
        bias = head.prior.copy()
        # Exclusive classes share one booster. Otherwise each output has its own.
        every = range(head.outputs)
        for outputs in [every] if head.objective.exclusive else zip(every):
            fitted = _boost(
                plan, _labelled(train, outputs), _labelled(validation, outputs), may_go_on
            )
            if fitted is None:
                continue
            booster, losses = fitted
            if head.objective.exclusive:  # Of two classes, the first has a logit of 0 and no trees.
                bias[:] = _ABSENT
                bias[classes := booster.classes_.astype(int)] = 0
                outputs = classes[-booster.n_trees_per_iteration_ :]
            bias[list(outputs)] = booster._baseline_prediction.ravel()
            trees += _trees(booster, outputs)
            curves.append(losses)
        return pack_trees(trees, bias), summed_curves(curves).tolist()


def _labelled(examples: Examples, outputs: Sequence[int]) -> tuple[Floats, Floats, Floats]:
    """As scikit-learn takes them: of one output, or of the class among several."""
    features, targets, weights = examples
    y = targets[:, outputs[0]] if len(outputs) == 1 else targets.argmax(axis=1)
    known = ~np.isnan(y)
    return features[known].astype(float), y[known], weights[known]


def _boost(
    plan: StepwisePlan,
    train: tuple[Floats, Floats, Floats],
    validation: tuple[Floats, Floats, Floats],
    may_go_on: MayGoOn,
) -> tuple[Any, Floats] | None:
    """The fitted booster and its validation losses, if there is anything to learn."""
    (x, y, weights), is_numeric = train, plan.head.objective.numeric
    scored = slice(None) if is_numeric else np.isin(validation[1], y)
    if len(np.unique(y)) < 2:
        return None
    held_out = [array[scored] for array in validation]
    # With no rows to stop it, it goes on, and the other folds decide how many steps it keeps.
    # The library also refuses Poisson targets that are all 0.
    is_usable = held_out[1].any() or not plan.head.objective.learns_ratios
    held_weight = held_out[2].sum() * is_usable
    held_x, held_y, held_weights = held_out if held_weight else train
    kind = (
        _sklearn_ensemble.HistGradientBoostingRegressor
        if is_numeric
        else _sklearn_ensemble.HistGradientBoostingClassifier
    )
    settings = plan.settings | plan.head.objective.boosting_loss()
    booster = kind(**settings, early_stopping=True, random_state=plan.seed)
    has_converged = booster._should_stop
    # The library has no public hook between iterations that does not predict all over again.
    booster._should_stop = lambda scores: (
        not may_go_on(len(scores) / booster.max_iter) or has_converged(scores)
    )
    extra = {"sample_weight": weights, "sample_weight_val": held_weights} if np.ptp(weights) else {}
    # The folds share the threads, and one thread sums in one order.
    with _openmp().limit(limits=1):
        booster.fit(x, y, X_val=held_x, y_val=held_y, **extra)
    return booster, -booster.validation_score_[1:] * held_weight


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _trees(booster: Any, outputs: Sequence[int]) -> Iterator[Tree]:
    for step, predictors in enumerate(booster._predictors):
        for output, predictor in zip(outputs, predictors, strict=True):
            nodes = predictor.nodes
            yield Tree(
                nodes["is_leaf"].astype(bool),
                nodes["feature_idx"],
                nodes["num_threshold"],
                nodes["left"],
                nodes["right"],
                nodes["value"][:, None],
                int(nodes["depth"].max()),
                output,
                step,
            )
