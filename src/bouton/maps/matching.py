"""The search for each row's best-matching unit (BMU)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bouton.compute.gemm import PANEL
from bouton.compute.memory import address, aligned_zeros, round_up
from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats, Ints32
from bouton.maps.kernels.matching import bmu_distances, find_bmus, scratch_size, write_terms
from bouton.maps.vectors import Vectors

# A slice takes some milliseconds, which is worth waking a thread for.
_PRODUCTS_PER_SLICE = 200_000_000


class Matches(NamedTuple):
    bmus: Ints32
    """-1 for a row without any value."""
    second_bmus: Ints32
    distances: Floats
    """To the BMU, over the features that the row has."""
    observed: Ints32
    """How many features the row has."""


def best_matching_units(rows: Vectors, codebook: Vectors, threads: int) -> Ints32:
    """Shape (2, rows): the first and the second BMUs."""
    bmus = np.empty((2, len(rows)), np.int32)
    terms = np.empty((len(codebook), 1 + 2 * codebook.width), np.float32)
    write_terms(codebook.view, terms_at := address(terms))
    # The slices are the same for any number of threads, and so are the results.
    size = round_up(_PRODUCTS_PER_SLICE // (len(codebook) * (codebook.width + 8)) + 1, PANEL)
    starts = range(0, len(rows), size)

    def job(own_starts: range) -> Iterator[None]:
        scratch = aligned_zeros(scratch_size(rows.view.stride))
        for start in own_starts:
            part = slice(start, start + size)
            first, second = bmus[0, part], bmus[1, part]
            find_bmus(rows[part].view, codebook.view, terms_at, address(scratch), first, second)
            yield

    if min(threads, len(starts)) > 1:
        run_round_robin([job(starts[thread::threads]) for thread in range(threads)], threads)
    else:
        list(job(starts))
    return bmus


def match_rows(rows: Vectors, codebook: Vectors, threads: int) -> Matches:
    bmus, second_bmus = best_matching_units(rows, codebook, threads)
    distances, observed = np.empty(len(rows)), np.empty(len(rows), np.int32)
    bmu_distances(rows.view, codebook.view, bmus, distances, observed)
    bmus[observed == 0], distances[observed == 0] = -1, np.nan
    return Matches(bmus, second_bmus, distances, observed)
