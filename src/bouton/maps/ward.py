"""Ward's clustering of points that have weights, which SciPy's lacks."""

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints
from bouton.core.blas import one_thread


def squared_distances(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    with one_thread():
        products = centred @ centred.T
    lengths = np.add.outer(products.diagonal(), products.diagonal())
    squares = lengths - 2 * products
    return np.where(squares > 1e-12 * lengths, squares, 0.0)


class Ward:
    """Join two clusters at a time, those that add least to the spread within clusters."""

    def __init__(self, squares: Floats, weights: Ints) -> None:
        sizes, joins = weights.astype(np.float64), list[tuple[float, int, int]]()
        costs = squares * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
        np.fill_diagonal(costs, np.inf)
        # Follow nearest neighbours until two are each other's. The lower number lives on.
        chain: list[int] = []
        while len(joins) < len(sizes) - 1:
            chain = chain or [0]
            row = costs[chain[-1]]
            nearest = int(row.argmin())
            if len(chain) == 1 or row[nearest] < row[chain[-2]]:
                chain.append(nearest)
                continue
            a, b = sorted((chain.pop(), chain.pop()))
            joins.append((cost := costs.item(a, b), a, b))
            # Lance and Williams' rule for the joined cluster's costs.
            joined = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b] - sizes * cost
            costs[a] = costs[:, a] = joined / (sizes + sizes[a] + sizes[b])
            costs[:, b] = np.inf
            sizes[a] += sizes[b]
        self._joins = sorted(joins)

    def labels(self, count: int) -> NDArray[np.int64]:
        """Each point's cluster, of `count`. Fewer, where points at one spot would be parted."""
        leaders = np.arange(len(self._joins) + 1)
        for done, (cost, a, b) in enumerate(self._joins):
            if cost > 0 and len(leaders) - done <= count:
                break
            leaders[b] = a
        while (leaders != leaders[leaders]).any():
            leaders = leaders[leaders]
        return np.unique(leaders, return_inverse=True)[1]
