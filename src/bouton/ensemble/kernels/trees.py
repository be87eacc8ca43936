"""Sums of decision trees. A row's sum has one order, so it gets the same bits in any batch.

A vector of rows takes a split faster than one row takes a step down a tree. So the top splits,
which many rows reach, are evaluated for all rows by predication (Asadi et al., 2014). Only below
them does each row follow its own path.

Features and thresholds are compared as integer keys, which have the floats' order. A step down a
tree is then one sum, whose carry chooses the child.
"""

import math
from collections.abc import Sequence

import numpy as np

from bouton.compute.jit import inline, kernel
from bouton.compute.memory import load, read, read_integer, store, write
from bouton.compute.processor import LANES
from bouton.compute.records import Record
from bouton.compute.vector import Vec, bits_of, from_bits, lane_numbers, magnitude, splat, where
from bouton.core.arrays import Floats32, Ints, Ints32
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
    lines: Ints32
    """Where each node's feature begins in the work space."""
    branches: Ints
    """As `branches_of` gives them."""
    values: Floats32
    leaf_width: int
    bias: Floats32
    link: int
    top_splits: Ints32
    """To predicate, parents first. Each has a line, a key, its end and its right child's end.

    A node's end is where a row leaves the top splits if it always goes left from that node.
    """
    top_ends: Ints32
    """Of the roots."""
    top_starts: Ints32
    """Where each tree's begin."""
    is_all_top: int


class Forests(Record):
    members: Sequence[Trees]


def keys_of(values: Floats32) -> Ints32:
    """The same keys as the kernel makes of the features. Both zeros have one, and NaN is least."""
    sizes = np.abs(values).view(np.int32)
    return np.where(values >= 0, sizes, ~sizes)


def branches_of(left: Ints32, keys: Ints32) -> Ints:
    """Each node's, plus a feature's key, has the child to go to in its upper half.

    A node's children are neighbours, and come after it. A leaf is its own left child.
    """
    return np.asarray(((left.astype(np.int64) + 1) << 32) - 1 - keys, np.int64)


@inline
def _to_keys(features: int, count: int, rows: int) -> None:
    for line in range(features, features + count * LINE, LINE):
        for at in range(line, line + rows, LANES):
            size = magnitude(load(at))
            store(at, where(load(at) >= 0.0, size, from_bits(bits_of(size) ^ -1)))


@inline
def _as_bits(node: int) -> Vec:
    return from_bits(lane_numbers() * 0 + node)


@inline
def _write_integer(at: int, integer: int) -> None:
    write(at, np.int32(integer).view(np.float32))


@inline
def _split(ends: Vec, x: int, split: tuple[int, int, int]) -> Vec:
    key, end, right_end = split
    return where((bits_of(ends) == end) & (bits_of(load(x)) > key), _as_bits(right_end), ends)


@inline
def _predicate(own: Trees, tree: int, features: int, rows: int, reached: int) -> None:
    """Each row keeps its node's end in a register. Only a step to the right changes that."""
    splits = own.top_splits
    for row in range(0, rows, 8 * LANES):
        a = b = c = d = e = f = g = h = _as_bits(own.top_ends[tree])
        for at in range(4 * own.top_starts[tree], 4 * own.top_starts[tree + 1], 4):
            x, split = features + row + splits[at], (splits[at + 1], splits[at + 2], splits[at + 3])
            a, b = _split(a, x, split), _split(b, x + LANES, split)
            c, d = _split(c, x + 2 * LANES, split), _split(d, x + 3 * LANES, split)
            e, f = _split(e, x + 4 * LANES, split), _split(f, x + 5 * LANES, split)
            g, h = _split(g, x + 6 * LANES, split), _split(h, x + 7 * LANES, split)
        vectors = a, b, c, d, e, f, g, h
        for number in range(8):
            store(reached + row + number * LANES, vectors[number])


@inline
def _descend(own: Trees, features: int, rows: int, reached: int) -> None:
    """Take each row on to its leaf. All take turns, so that none waits for its loads."""
    lines, branches = own.lines, own.branches
    active, places = reached + LINE, reached + 2 * LINE
    for row in range(0, rows, LANES):
        store(active + row, from_bits(lane_numbers() + row))
        store(places + row, load(reached + row))
    while rows:
        moving = 0
        for slot in range(rows):
            row, node = read_integer(active + slot), read_integer(places + slot)
            for _ in range(_STEPS):
                node = (branches[node] + read_integer(features + row + lines[node])) >> 32
            _write_integer(reached + row, node)
            _write_integer(places + moving, node)
            _write_integer(active + moving, row)
            moving += branches[node] >> 32 > node
        rows = moving


@inline
def _add_tree(own: Trees, tree: int, features: int, rows: int, sums: int, reached: int) -> None:
    if rows >= _FEWEST_ROWS:
        _predicate(own, tree, features, rows, reached)
    else:
        for row in range(0, rows, LANES):
            store(reached + row, _as_bits(own.trees[4 * tree + ROOT]))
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
            _to_keys(work, feature_count(own.features), block)
            for output in range(outputs):
                for row in range(0, block, LANES):
                    store(sums + output * LINE + row, splat(own.bias[output]))
            for tree in range(len(own.trees) // 4):
                _add_tree(own, tree, work, block, sums, sums + outputs * LINE)
            for row in range(block):
                for output in range(outputs):
                    write(logits + output, _linked(own.link, read(sums + output * LINE + row)))
                logits += outputs
