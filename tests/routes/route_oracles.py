"""Slow and obvious answers to check routes against."""

import math
from itertools import pairwise, permutations

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def matrix_of(points):
    return np.array([[math.dist(a, b) for b in points] for a in points])


def legs_of(order, round_trip):
    order = list(order)
    return list(pairwise(order + order[:1] if round_trip and len(order) > 1 else order))


def length_of(matrix, order, round_trip=True):
    return sum(matrix[a][b] for a, b in legs_of(order, round_trip))


def holds(order, round_trip, required, one_way):
    legs = legs_of(order, round_trip)
    return all((a, b) in legs or (not one_way and (b, a) in legs) for a, b in required)


def brute_force(matrix, round_trip=True, start=None, end=None):
    """The shortest length over every order."""
    matrix = np.asarray(matrix, float)
    first = [0] if round_trip else [start] * (start is not None)
    last = [end] * (end is not None and end not in first)
    free = [place for place in range(len(matrix)) if place not in first + last]
    orders = np.array([[*first, *middle, *last] for middle in permutations(free)])
    if round_trip and len(matrix) > 1:
        orders = np.column_stack([orders, orders[:, 0]])
    return matrix[orders[:, :-1], orders[:, 1:]].sum(axis=1).min()


def integer_programme(matrix, round_trip=True, start=None, end=None, required=()):
    """The shortest length, by an assignment model with subtour elimination constraints."""
    matrix = np.array(matrix, float)
    one_way = (matrix != matrix.T).any()
    if not round_trip:
        matrix = np.pad(matrix, (0, 1))
        if start is not None:
            matrix[-1, np.arange(len(matrix)) != start] = np.inf
        if end is not None:
            matrix[np.arange(len(matrix)) != end, -1] = np.inf
    np.fill_diagonal(matrix, np.inf)
    a, b = np.nonzero(np.isfinite(matrix))
    places = np.arange(len(matrix))[:, None]
    constraints = [LinearConstraint(a == places, 1, 1), LinearConstraint(b == places, 1, 1)]
    for p, q in required:
        back = (a == q) & (b == p) & (not one_way)
        constraints.append(LinearConstraint((a == p) & (b == q) | back, 1, 1))
    while True:
        found = milp(
            matrix[a, b],
            constraints=constraints,
            integrality=1,
            bounds=(0, 1),
            options={"mip_rel_gap": 0},
        )
        if not found.success:
            return math.inf
        used = found.x > 0.5
        links = coo_array((np.ones(used.sum()), (a[used], b[used])), matrix.shape)
        count, subtours = connected_components(links)
        if count == 1:
            return matrix[a[used], b[used]].sum()
        for subtour in range(count):
            inside = subtours == subtour
            constraints.append(LinearConstraint(inside[a] & inside[b], 0, inside.sum() - 1))
