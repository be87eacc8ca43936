"""Which coalitions of some players to evaluate, and how their values make Shapley values.

Every estimator here is linear, gives shares that sum to the whole, and is exact for a game whose
players interact in pairs at most. Its mean over random relabellings of the players is exact for
any game.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints

# Choosing a regression's coalitions takes a time that grows with the cube of the players.
_MOST_REGRESSED = 200
_CANDIDATES, _REWEIGHTINGS = 32, 30


class Design(NamedTuple):
    members: Bools
    """members[coalition, player]. The empty and the full coalition are not listed."""
    shares: Callable[[Floats, Floats], Floats]
    """From values[game, coalition], and each game's whole, to shares[game, player].

    The whole is the full coalition's value less the empty one's.
    """


def design(players: int, walks: int | None) -> Design:
    """One that costs as much as so many walks through the players and back. None is exact."""
    # Enumeration is worth twice the cost of an estimate.
    if walks is None or players <= math.log2(4 * walks * players):
        return _enumeration(players)
    if walks == 1 or players > _MOST_REGRESSED:
        return _permutations(players, walks)
    return _regression(players, walks)


@lru_cache(16)
def _enumeration(players: int) -> Design:
    members = (np.arange(1, 2**players - 1)[:, None] >> np.arange(players) & 1).astype(bool)
    sizes = members.sum(axis=1)
    ways = np.array([math.comb(players, size) for size in range(players)])[sizes]
    return _weighted(members, np.where(members.T, 1 / sizes, -1 / (players - sizes)) / ways)


def _permutations(players: int, walks: int) -> Design:
    """Antithetic permutation sampling: the players join one by one, then leave in that order."""
    rng = np.random.default_rng(players)
    places = np.array([rng.permutation(players) for _ in range(walks)])
    joined = (places[:, None] < np.arange(1, players)[:, None]).reshape(-1, players)

    def shares(values: Floats, whole: Floats) -> Floats:
        joining, leaving = values.reshape(len(values), 2, walks, -1).swapaxes(0, 1)
        end = np.broadcast_to(whole[:, None, None], (len(values), walks, 1))
        gains = np.diff(joining - leaving, prepend=-end, append=end) / 2
        return np.asarray(sum(gains[:, walk, own] for walk, own in enumerate(places)) / walks)

    return Design(np.vstack([joined, ~joined]), shares)


@lru_cache(_MOST_REGRESSED)
def _regression(players: int, walks: int) -> Design:
    """Kernel SHAP (Lundberg and Lee, 2017), with as many coalitions of each size.

    Least squares is unbiased if each size has the same total leverage. The Shapley kernel gives
    that only in the limit, so the weights are iterated until this very sample does.
    """
    sizes = np.tile(np.arange(1, players), walks)
    kernel = 1 / (sizes * (players - sizes))
    members = _d_optimal(players, sizes, kernel)
    centred = members - sizes[:, None] / players
    for _ in range(_REWEIGHTINGS):
        weighted = centred.T * kernel
        weights = np.linalg.solve(weighted @ centred + 1 / players, weighted)
        leverages = np.bincount(sizes, np.einsum("pc,cp->c", weights, centred))
        kernel = kernel * 2 / (leverages[sizes] + leverages[players - sizes])
    # A coalition's complement cancels all interactions of an even order.
    return _weighted(np.vstack([members, ~members]), np.hstack([weights, -weights]) / 2)


def _d_optimal(players: int, sizes: Ints, kernel: Floats) -> Bools:
    """Greedily, each coalition is the candidate about which those before it say least."""
    rng, covariance, chosen = np.random.default_rng(players), 10.0 * players * np.eye(players), []
    for size, weight in zip(sizes, kernel, strict=True):
        candidates = rng.permuted(np.tile(np.arange(players) < size, (_CANDIDATES, 1)), axis=1)
        centred = candidates - size / players
        moved = centred @ covariance
        variances = np.vecdot(moved, centred)
        best = variances.astype(np.float32).argmax()  # So that no rounding error breaks a tie.
        covariance -= np.outer(moved[best], moved[best]) / (1 / weight + variances[best])
        chosen.append(candidates[best])
    return np.array(chosen)


def _weighted(members: Bools, weights: Floats) -> Design:
    """By weights[player, coalition], and those of the whole that give a lone player all of it."""
    weights = np.ascontiguousarray(weights)
    of_whole = 1 - np.vecdot(weights, members.T)

    def shares(values: Floats, whole: Floats) -> Floats:
        # No matrix product, whose rounding would depend on the number of games.
        return np.asarray(np.vecdot(values[:, None], weights) + whole[:, None] * of_whole)

    return Design(members, shares)
