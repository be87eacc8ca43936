"""Hash the n-grams of texts, and multiply by the sparse matrix of which texts hold which.

`text/ngrams.py` states the rule. The items of text t lie from `starts[t]` to `starts[t + 1]`.
"""

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.compute.vector import splat
from bouton.core.arrays import Ints, Ints32

PRIME, LONGEST_NGRAM, SPACE = 2**31 - 1, 4, 32
# The hash of a sequence is its dot product with these, repeated, modulo the prime.
POWERS = np.array([pow(742_938_285, n + 1, PRIME) for n in range(256)])
WORD_SALT, PAIR_FACTOR = 1_343_714_438, 950_706_376
# A hash's bucket is its leading bits.
BUCKET_SHIFT = 14


@inline
def _translated(code: int, table: Ints32) -> int:
    return int(table[np.uint32(code)]) if code < len(table) else code


@inline
def _reduced(total: int) -> int:
    return np.int64(np.uint64(total) % np.uint64(PRIME))  # type: ignore[return-value]


@kernel
def fold(codes: Ints32, starts: Ints, table: Ints32, folded: Ints32, digests: Ints32) -> None:
    """Each text is translated and put between single spaces. `starts` becomes that of `folded`."""
    size, end = 0, 0
    for text in range(len(digests)):
        start, end, first = end, starts[text + 1], size
        folded[size], size = SPACE, size + 1
        for at in range(start, end + 1):
            code = _translated(codes[at], table) if at < end else SPACE
            if code and not code == SPACE == folded[size - 1]:
                folded[size], size = code, size + 1
        total = 0
        for at in range(first, size):
            total = _reduced(total + folded[at] * POWERS[(at - first) % len(POWERS)])
        starts[text + 1], digests[text] = size, total


@kernel
def hash_ngrams(folded: Ints32, starts: Ints, in_words: Ints32, hashes: Ints32) -> None:
    """`starts` becomes that of `hashes`."""
    size, end = 0, 0
    for text in range(len(starts) - 1):
        start, end = end, starts[text + 1]
        word, length, before = 0, 0, 0
        for at in range(start, end):
            total = 0
            for n in range(min(LONGEST_NGRAM, end - at)):
                total += folded[np.uint64(at + n)] * POWERS[n]
                hashes[np.uint64(size)], size = _reduced(total), size + 1
            letter = _translated(folded[at], in_words)
            if letter:
                word = _reduced(word + letter * POWERS[length % len(POWERS)])
                length += 1
            elif length:
                hashes[size] = _reduced(word + WORD_SALT)
                hashes[size + 1] = _reduced(before * PAIR_FACTOR + word + WORD_SALT + 1)
                size, before = size + 2, word
                word = length = 0
        starts[text + 1] = size


@kernel
def look_up(
    hashes: Ints32,
    starts: Ints,
    known: Ints32,
    buckets: Ints32,
    seen: Ints32,
    ids: NDArray[np.uint16],
) -> None:
    """Each text's different indices in `known`, which is sorted and ends with the prime.

    `starts` becomes that of `ids`. `seen` is zeroed work space, as long as `known`.
    """
    size, end = 0, 0
    for text in range(len(starts) - 1):
        start, end = end, starts[text + 1]
        for at in range(start, end):
            wanted = hashes[np.uint64(at)]
            found = np.uint32(buckets[np.uint32(wanted >> BUCKET_SHIFT)])
            found = np.uint32(found + (known[found] < wanted))  # Without a branch, as a rule.
            while known[found] < wanted:
                found = np.uint32(found + 1)
            is_new = (known[found] == wanted) & (seen[found] <= text)
            ids[np.uint64(size)] = found
            seen[found] += is_new * (text + 1 - seen[found])
            size += is_new
        starts[text + 1] = size


@kernel
def sum_rows(ids: NDArray[np.uint16], starts: Ints, width: int, table: int, sums: int) -> None:
    """sums[text] is the total of its ids' rows of the table. `width` is whole vectors."""
    for text in range(len(starts) - 1):
        for lane in range(0, width, LANES):
            total = splat(0.0)
            for at in range(np.uint64(starts[text]), np.uint64(starts[text + 1])):
                total += load(table + ids[at] * width + lane)
            store(sums + text * width + lane, total)


@kernel
def add_to_rows(ids: NDArray[np.uint16], starts: Ints, width: int, values: int, table: int) -> None:
    """The transpose: values[text] is added to each of its ids' rows of the table."""
    for text in range(len(starts) - 1):
        for lane in range(0, width, LANES):
            value = load(values + text * width + lane)
            for at in range(np.uint64(starts[text]), np.uint64(starts[text + 1])):
                own = table + ids[at] * width + lane
                store(own, load(own) + value)
