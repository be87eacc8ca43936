"""Find near copies of an image: recompressed, resized, or a little brighter.

Their normalised thumbnails are almost the same. Sorting by random-hyperplane hashes (Charikar,
2002) brings such thumbnails side by side, so that few pairs need comparing.
"""

from itertools import pairwise

import numpy as np

from bouton.core.arrays import Floats32, Ints, distinct
from bouton.preprocessing.images.pixels import Pixels

_SIDE = 8
# A thumbnail's length. Its cells are whole numbers, so sums are exact on any number of threads.
_LENGTH = 1000
_RADIUS = 0.12 * _LENGTH
# Each sorting takes 32 bits of the hash. Thumbnails within the radius differ in one bit of 25.
_SORTINGS, _WINDOW, _MOST_OF_64_BITS = 12, 3, 8
_IMAGES_A_SLICE = 4096
# Of all images. A larger group is a stock picture, or images that merely look alike.
MOST_COPIES_SHARE = 0.1


def thumbnails_of(pixels: Pixels) -> Floats32:
    starts = range(0, len(pixels), _IMAGES_A_SLICE)
    return np.vstack([_thumbnails(pixels[at : at + _IMAGES_A_SLICE]) for at in starts])


def near_copy_groups(thumbnails: Floats32) -> Ints:
    """For each image, the first of those that it is a near copy of, or else itself."""
    pairs, everyone = _candidate_pairs(thumbnails), np.arange(len(thumbnails))
    distances = _distances(thumbnails, *pairs)
    groups, radius = everyone.copy(), _RADIUS
    # Images that merely look alike form chains, or make up much of the set. Such a group is
    # linked again within a smaller radius, which still holds any copies among them.
    while (is_near := distances <= radius).any() and radius >= 1:
        pairs, distances = pairs[:, is_near], distances[is_near]
        first = _connected_components(pairs, len(thumbnails))
        linked = np.flatnonzero(first != everyone)
        is_loose = np.bincount(first, minlength=len(first)) > MOST_COPIES_SHARE * len(first)
        is_loose[first[linked[_distances(thumbnails, linked, first[linked]) > 1.25 * radius]]] = (
            True
        )
        linked = linked[~is_loose[first[linked]]]
        groups[linked] = first[linked]
        distances[~is_loose[first[pairs[0]]]] = np.inf
        radius *= 0.7
    return groups


def joined_groups(groups: Ints | None, copies: Ints | None) -> Ints | None:
    """The finest groups that part neither the rows of a group nor copies.

    Where a stock picture so links half of the rows, there could be no folds, and the groups stand.
    """
    if groups is None or copies is None:
        return copies if groups is None else groups
    rows, links = np.arange(len(groups)), []
    for codes in groups, copies:
        _, first, which = np.unique(codes, return_index=True, return_inverse=True)
        links.append([rows, first[which]])
    joined = _connected_components(np.hstack(links), len(rows))
    return joined if np.bincount(joined).max() <= len(rows) / 2 else groups


def _thumbnails(pixels: Pixels) -> Floats32:
    """The means of blocks of pixels, without the image's brightness and contrast."""
    rows, columns = (np.linspace(0, n, min(n, _SIDE) + 1).astype(int) for n in pixels.shape[2:])
    sums = np.stack([pixels[:, :, a:b].sum(axis=2, dtype=np.uint32) for a, b in pairwise(rows)], 2)
    means = np.add.reduceat(sums, columns[:-1], axis=3) / np.outer(np.diff(rows), np.diff(columns))
    means = means.reshape(len(pixels), -1)
    means -= means.mean(axis=1, keepdims=True)
    means *= _LENGTH / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1)
    return np.asarray(means.round(), np.float32)


def _candidate_pairs(thumbnails: Floats32) -> Ints:
    """pairs[2, pair]: neighbours in some sorting whose hashes are alike."""
    rng, count = np.random.default_rng(0), len(thumbnails)

    def hashes(bits: int) -> Ints:
        planes = rng.choice(np.array([-1, 1], np.float32), (thumbnails.shape[1], bits))
        return np.packbits(thumbnails @ planes > 0, axis=1).view(f">u{bits // 8}").ravel()

    checks, found = hashes(64).astype(np.uint64), []
    for _ in range(_SORTINGS):
        order = np.argsort(hashes(32).astype(np.int64) * count + np.arange(count))
        in_order = checks[order]
        for step in range(1, _WINDOW + 1):
            alike = np.bitwise_count(in_order[step:] ^ in_order[:-step]) <= _MOST_OF_64_BITS
            one, other = order[step:][alike], order[:-step][alike]
            found.append(np.minimum(one, other) * count + np.maximum(one, other))
    return np.array(np.divmod(distinct(np.concatenate(found)), count))


def _distances(thumbnails: Floats32, ones: Ints, others: Ints) -> Floats32:
    squares = np.empty(len(ones), np.float32)
    for start in range(0, len(ones), _IMAGES_A_SLICE):
        part = slice(start, start + _IMAGES_A_SLICE)
        differences = thumbnails[ones[part]] - thumbnails[others[part]]
        squares[part] = np.einsum("ij,ij->i", differences, differences)
    return np.sqrt(squares)


def _connected_components(pairs: Ints, count: int) -> Ints:
    """Each one's lowest index. Importing SciPy for this would take longer than all the rest."""
    first = np.arange(count)
    while ((ends := first[pairs])[0] != ends[1]).any():
        np.minimum.at(first, ends.max(axis=0), ends.min(axis=0))
        while (first[first] != first).any():
            first = first[first]
    return first
