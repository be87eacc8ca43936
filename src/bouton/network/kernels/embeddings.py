"""Embeddings of categories, and piecewise-linear embeddings of numbers (Gorishniy et al., 2022).

An embedded column has a learned table of vectors, and its input is a position in that table. A
whole position looks up one vector; a fraction interpolates between two neighbours.
"""

import numpy as np

from bouton.compute.jit import inline, kernel
from bouton.compute.memory import QUAD, load_quad, read, read_integer, store
from bouton.core.arrays import Floats32
from bouton.network.kernels.records import Job


@inline
def _locate(tables: int, starts: int, positions: int, column: int) -> tuple[int, float]:
    """The vector at or before a column's position, and the fraction of the way to the next."""
    position = read(positions + column)
    index = int(position)
    return tables + (read_integer(starts + column) + index) * QUAD, position - np.trunc(position)


@inline
def embed(job: Job, positions: int, out: int) -> None:
    tables, starts = job.embeddings, job.embedding_starts
    for column in range(job.embedded_columns):
        at, fraction = _locate(tables, starts, positions, column)
        vector = load_quad(at)
        store(out + column * QUAD, vector + (load_quad(at + QUAD) - vector) * fraction)


@inline
def add_embedding_gradients(job: Job, positions: int, deltas: int) -> None:
    gradient_offset = job.gradient_offset
    for column in range(job.embedded_columns):
        vector, fraction = _locate(job.embeddings, job.embedding_starts, positions, column)
        at, delta = vector + gradient_offset, load_quad(deltas + column * QUAD)
        store(at, load_quad(at) + delta * (1.0 - fraction))
        store(at + QUAD, load_quad(at + QUAD) + delta * fraction)


@kernel
def are_positions(inputs: Floats32, ends: Floats32) -> bool:
    """Whether each row's last inputs lie between 0 and the ends of their tables."""
    are_inside = True
    for row in inputs:
        positions = row[len(row) - len(ends) :]
        for column in range(len(ends)):
            are_inside &= (positions[column] >= 0) & (positions[column] <= ends[column])
    return are_inside
