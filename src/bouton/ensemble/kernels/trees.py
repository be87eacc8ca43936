"""Sums of decision trees. A row's sum has one order, so it gets the same bits in any batch.

A vector of rows takes a split faster than one row takes a step down a tree. So the top splits,
which many rows reach, are evaluated for all rows by predication (Asadi et al., 2014). Only below
them does each row follow its own path.
"""

import math
from collections.abc import Sequence

import numpy as np

from bouton.compute.jit import inline, kernel
from bouton.compute.memory import load, read, read_integer, store, write
from bouton.compute.processor import LANES
from bouton.compute.records import Record
from bouton.compute.vector import Vec, bits_of, from_bits, lane_numbers, splat, where
from bouton.core.arrays import Floats32, Ints32
from bouton.ensemble.kernels.features import BLOCK, LINE, FeatureMap, feature_count, fill_features

# The columns of a row of `nodes`, and of `trees`.
FEATURE, LEFT = range(2)
ROOT, DEPTH, FIRST_OUTPUT, STEP = range(4)
IDENTITY, LOG, LOGIT = range(3)
# The lines of work space beside those of the features and the outputs.
SPARE_LINES = 3
# Rows that have reached a leaf are set aside after so many steps.
_STEPS = 3
# Fewer rows are quicker to take down one by one.
_FEWEST_ROWS = 24


class Trees(Record):
    features: FeatureMap
    trees: Ints32
    nodes: Ints32
    """A node's children are neighbours, and come after it. A leaf is its own left child."""
    thresholds: Floats32
    values: Floats32
    leaf_width: int
    bias: Floats32
    link: int
    top_splits: Ints32
    """The nodes to predicate, in order."""
    top_starts: Ints32
    """Where each tree's begin."""
    is_all_top: int


class Forests(Record):
    members: Sequence[Trees]


@inline
def _as_bits(node: int) -> Vec:
    return from_bits(lane_numbers() * 0 + node)


@inline
def _write_integer(at: int, integer: int) -> None:
    write(at, np.int32(integer).view(np.float32))


@inline
def _predicate(own: Trees, tree: int, features: int, rows: int, reached: int) -> None:
    """Each split moves on the rows that are at it."""
    splits, nodes, thresholds = own.top_splits, own.nodes, own.thresholds
    for split in range(own.top_starts[tree], own.top_starts[tree + 1]):
        node = splits[split]
        x, threshold = features + nodes[2 * node + FEATURE] * LINE, thresholds[node]
        left, right = _as_bits(nodes[2 * node + LEFT]), _as_bits(nodes[2 * node + LEFT] + 1)
        for row in range(0, rows, LANES):
            child, at = where(load(x + row) > threshold, right, left), load(reached + row)
            store(reached + row, where(bits_of(at) == node, child, at))


@inline
def _descend(own: Trees, features: int, rows: int, reached: int) -> None:
    """Take each row on to its leaf. All take a step in turn, so that none waits for its loads."""
    nodes, thresholds = own.nodes, own.thresholds
    active, places = reached + LINE, reached + 2 * LINE
    for row in range(0, rows, LANES):
        store(active + row, from_bits(lane_numbers() + row))
        store(places + row, load(reached + row))
    while rows:
        for _ in range(_STEPS):
            for slot in range(rows):
                node = read_integer(places + slot)
                x = read(features + read_integer(active + slot) + nodes[2 * node + FEATURE] * LINE)
                _write_integer(places + slot, nodes[2 * node + LEFT] + (x > thresholds[node]))
        moving = 0
        for slot in range(rows):
            row, node = read_integer(active + slot), read_integer(places + slot)
            _write_integer(reached + row, node)
            _write_integer(places + moving, node)
            _write_integer(active + moving, row)
            moving += nodes[2 * node + LEFT] > node
        rows = moving


@inline
def _add_tree(own: Trees, tree: int, features: int, rows: int, sums: int, reached: int) -> None:
    for row in range(0, rows, LANES):
        store(reached + row, _as_bits(own.trees[4 * tree + ROOT]))
    if rows >= _FEWEST_ROWS:
        _predicate(own, tree, features, rows, reached)
    if rows < _FEWEST_ROWS or not own.is_all_top:
        _descend(own, features, rows, reached)
    values, width = own.values, own.leaf_width
    for output in range(width):
        line = sums + (own.trees[4 * tree + FIRST_OUTPUT] + output) * LINE
        for row in range(rows):
            value = values[read_integer(reached + row) * width + output]
            write(line + row, read(line + row) + value)


@inline
def _linked(link: int, total: float) -> float:
    return total if link == IDENTITY else math.log(total if link == LOG else total / (1 - total))


@kernel
def sum_trees(forests: Forests, inputs: int, width: int, rows: int, work: int, logits: int) -> None:
    """logits[member, row, output]."""
    for member in range(len(forests.members)):
        own = forests.members[member]
        outputs, sums = len(own.bias), work + feature_count(own.features) * LINE
        for start in range(0, rows, BLOCK):
            block = min(BLOCK, rows - start)
            fill_features(own.features, inputs + start * width, width, block, work)
            for output in range(outputs):
                for row in range(0, block, LANES):
                    store(sums + output * LINE + row, splat(own.bias[output]))
            for tree in range(len(own.trees) // 4):
                _add_tree(own, tree, work, block, sums, sums + outputs * LINE)
            for row in range(block):
                for output in range(outputs):
                    write(logits + output, _linked(own.link, read(sums + output * LINE + row)))
                logits += outputs
