"""Records that Python and kernels share."""

import pickle
from collections.abc import Sequence

import numpy as np
import pytest
from numba import njit

from bouton.compute.records import Record
from bouton.core.arrays import Ints32


class Leaf(Record):
    factor: np.float32
    values: Ints32


class Tree(Record):
    calls: int
    total: float
    first: Leaf
    leaves: Sequence[Leaf]


@njit
def add_up(tree):
    tree.calls += 1
    tree.first.values[0] = -1
    for number in range(len(tree.leaves)):
        leaf = tree.leaves[number]
        for index in range(len(leaf.values)):
            tree.total += leaf.factor * leaf.values[index]


def new_tree():
    leaves = [Leaf(factor=k / 2, values=np.arange(k + 1, dtype=np.int32)) for k in (1, 2, 3)]
    return Tree(first=leaves[0], leaves=leaves)


def test_a_kernel_reads_and_writes_every_kind_of_field():
    add_up(tree := new_tree())
    assert (tree.calls, tree.total) == (1, 0 + 3 + 9)
    assert tree.first.values.tolist() == [-1, 1]


def test_calls_with_known_kinds_of_record_stay_off_numbas_slow_path(monkeypatch):
    @njit
    def factor_of(leaf):
        return leaf.factor

    tree = new_tree()
    for function, record in (add_up, tree), (factor_of, tree.first):
        function(record)
        monkeypatch.setattr(function, "_compile_for_args", None)
        function(record)


def test_a_copied_record_has_numbers_of_its_own_and_keeps_its_arrays_alive():
    tree = new_tree()
    add_up(copy := tree.copy_with(calls=5))
    assert (tree.calls, copy.calls) == (0, 6)
    del tree
    add_up(copy)
    assert copy.total == 24


@pytest.mark.parametrize("values", [np.zeros(4), np.zeros(4, np.int32)[::2]])
def test_an_array_of_another_type_or_with_strides_is_refused(values):
    with pytest.raises(TypeError, match="contiguous array of int32"):
        Leaf(values=values)


def test_unknown_fields_and_pickling_are_refused():
    with pytest.raises(AttributeError, match="facter"):
        Leaf(facter=1)
    with pytest.raises(TypeError, match="addresses"):
        pickle.dumps(Leaf())
