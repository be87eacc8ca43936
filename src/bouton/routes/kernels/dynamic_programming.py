"""The exact dynamic programme over subsets (Bellman, 1962; Held and Karp, 1962)."""

from bouton.compute.jit import kernel
from bouton.core.arrays import Ints


@kernel
def shortest_tour(costs: Ints, table: Ints, order: Ints) -> None:
    """Write the best round trip into `order`. `costs` is its square matrix, by destination.

    The trip starts at the last place. `table` has a cell for each subset of the others and each
    of its members: the cost of a path through the subset that ends there.
    """
    count = len(order)
    others = count - 1
    for subset in range(1, 1 << others):
        size = 0
        for place in range(others):
            order[size] = place
            size += subset >> place & 1
        for index in range(size):
            last = order[index]
            rest = subset ^ 1 << last
            least = 2**62 if rest else costs[last * count + others]
            for other in range(size):
                if other != index:
                    before = order[other]
                    least = min(least, table[rest * others + before] + costs[last * count + before])
            table[subset * others + last] = least
    subset, order[others] = (1 << others) - 1, others
    for position in range(others - 1, -1, -1):
        least = 2**62
        for place in range(others):
            if subset >> place & 1:
                total = table[subset * others + place] + costs[order[position + 1] * count + place]
                if total < least:
                    order[position], least = place, total
        subset ^= 1 << order[position]
