"""Ward's agglomerative clustering (Ward, 1963) of weighted points, by nearest-neighbour chains."""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.blas import one_thread


def squared_distances(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    with one_thread():
        gram = centred @ centred.T
    norms = np.add.outer(gram.diagonal(), gram.diagonal())
    squares = norms - 2 * gram
    return np.where(squares > 1e-12 * norms, squares, 0.0)


class WardTree:
    # SciPy's `linkage` takes no weights. On repeated points it needs 15 ms for a small map, against
    # 1 ms here, and its import would make `bouton map` on a small table a quarter slower.

    def __init__(self, squares: Floats, weights: Ints) -> None:
        sizes, merges = weights.astype(np.float64), list[tuple[float, int, int]]()
        costs = squares * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
        np.fill_diagonal(costs, np.inf)
        # Follow nearest neighbours until two are mutual, and merge those under the lower index.
        chain: list[int] = []
        while len(merges) < len(sizes) - 1:
            chain = chain or [0]
            row = costs[chain[-1]]
            nearest = int(row.argmin())
            if len(chain) == 1 or row[nearest] < row[chain[-2]]:
                chain.append(nearest)
                continue
            a, b = sorted((chain.pop(), chain.pop()))
            merges.append((cost := costs.item(a, b), a, b))
            # The Lance-Williams update.
            merged = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b] - sizes * cost
            costs[a] = costs[:, a] = merged / (sizes + sizes[a] + sizes[b])
            costs[:, b] = np.inf
            sizes[a] += sizes[b]
        self._merges = sorted(merges)

    def cut(self, count: int) -> Ints:
        """Each point's cluster, of `count`; of fewer, rather than separate equal points."""
        parents = np.arange(len(self._merges) + 1)
        for done, (cost, a, b) in enumerate(self._merges):
            if cost > 0 and len(parents) - done <= count:
                break
            parents[b] = a
        while (parents != parents[parents]).any():
            parents = parents[parents]
        return np.unique(parents, return_inverse=True)[1]
