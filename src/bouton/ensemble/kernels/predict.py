"""Logits from plain arrays. A row's sums have one order, so it gets the same bits in any batch."""

import math
from typing import Any

import numpy as np

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats, Floats32, Ints32
from bouton.preprocessing.kernels.encode import SOFT_LIMIT

# The columns of a row of `sources`, `nodes` and `trees`.
INPUT, ONE_HOTS, TABLE_START, TABLE_LENGTH, UNCLIPS = range(5)
FEATURE, LEFT = range(2)
ROOT, DEPTH, FIRST_OUTPUT, STEP = range(4)
IDENTITY, LOG, LOGIT = range(3)
# Rows that go down a tree together, so that none waits for its own loads.
BLOCK = 256
# The smooth clipping of a number is undone up to this share of its limit: some 6 quartile ranges.
MOST_SOFT = 0.9


@inline
def _feature(sources: Ints32, feature: int, table: Floats32, inputs: Floats32, row: int) -> Any:
    first, length = sources[feature, INPUT], sources[feature, TABLE_LENGTH]
    if sources[feature, UNCLIPS]:
        soft = min(max(inputs[row, first] / SOFT_LIMIT, -MOST_SOFT), MOST_SOFT)
        return SOFT_LIMIT * soft / math.sqrt(1 - soft * soft)
    if not length:
        return inputs[row, first]
    code = 0 if sources[feature, ONE_HOTS] else int(inputs[row, first])
    for level in range(sources[feature, ONE_HOTS]):
        code += (level + 1) * (inputs[row, first + level] > 0)
    return table[sources[feature, TABLE_START] + min(max(code, 0), length - 1)]


@routine
def _fill_features(sources: Ints32, table: Floats32, inputs: Floats32, features: Floats32) -> None:
    for row in range(len(inputs)):
        for feature in range(len(sources)):
            features[row, feature] = _feature(sources, feature, table, inputs, row)


@kernel
def take_features(sources: Ints32, table: Floats32, inputs: Floats32, features: Floats32) -> None:
    _fill_features(sources, table, inputs, features)


@routine
def _descend(
    nodes: Ints32, thresholds: Floats32, root: int, features: Floats32, at: Ints32, active: Ints32
) -> None:
    """Each row's leaf. A node's children are neighbours, and a leaf is its own left child."""
    index, count = np.uint32, len(features)  # Unsigned, so that no test is made for a negative one.
    for row in range(count):
        at[row], active[row] = root, row
    while count:
        moving = 0
        for slot in range(count):
            active[index(moving)] = own = index(active[index(slot)])
            node = index(at[own])
            x = features[own, index(nodes[node, FEATURE])]
            at[own] = child = nodes[node, LEFT] + (x > thresholds[node])
            moving += child > node
        count = moving


@kernel
def sum_trees(
    sources: Ints32,
    table: Floats32,
    trees: Ints32,
    nodes: Ints32,
    thresholds: Floats32,
    values: Floats32,
    bias: Floats32,
    link: int,
    inputs: Floats32,
    features: Floats32,
    scratch: Ints32,
    logits: Floats32,
) -> None:
    """`features` and `scratch[2, row]` are work space for a block of rows."""
    for start in range(0, len(inputs), BLOCK):
        rows, at = min(BLOCK, len(inputs) - start), scratch[0]
        _fill_features(sources, table, inputs[start : start + rows], features)
        for row in range(start, start + rows):
            for output in range(len(bias)):
                logits[row, output] = bias[output]
        for tree in range(len(trees)):
            _descend(nodes, thresholds, trees[tree, ROOT], features[:rows], at, scratch[1])
            for output in range(values.shape[1]):
                own = np.uint32(trees[tree, FIRST_OUTPUT] + output)
                for row in range(rows):
                    logits[np.uint32(start + row), own] += values[np.uint32(at[row]), output]
    for row in range(len(inputs) if link != IDENTITY else 0):
        for output in range(len(bias)):
            share = logits[row, output]
            logits[row, output] = math.log(share if link == LOG else share / (1 - share))


@kernel
def sum_basis(
    sources: Ints32,
    table: Floats32,
    frequencies: Floats32,
    coefficients: Floats32,
    inputs: Floats32,
    features: Floats32,
    sums: Floats,
    logits: Floats32,
) -> None:
    """The basis is the features, a cosine for each row of frequencies and its phase, and 1."""
    count = len(sources)
    for row in range(len(inputs)):
        _fill_features(sources, table, inputs[row : row + 1], features)
        for output in range(len(sums)):
            sums[output] = coefficients[len(coefficients) - 1, output]
        for term in range(count + len(frequencies)):
            if term < count:
                value = float(features[0, term])
            else:
                angle = float(frequencies[term - count, count])
                for feature in range(count):
                    angle += float(frequencies[term - count, feature]) * features[0, feature]
                value = math.cos(angle)
            for output in range(len(sums)):
                sums[output] += value * coefficients[term, output]
        for output in range(len(sums)):
            logits[row, output] = sums[output]
