"""A genetic algorithm with edge-assembly crossover, after Nagata and Kobayashi.

A child is the mother with one cycle of her edges, or a block of cycles, traded for the father's.
She gives way to the child that gains the most for the least loss of the population's variety.
"""

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats, Ints, Ints16, Ints32
from bouton.routes.kernels.blocks import Blocks, choose_block, label_ends
from bouton.routes.kernels.children import Child, cut, in_mother, join, mend, node_at, restore
from bouton.routes.kernels.costs import Graph
from bouton.routes.kernels.cycles import Cycles, find_cycles
from bouton.routes.kernels.structs import Struct
from bouton.search.kernels.random import below

# Counters a node: one for each candidate, and the rest shared by its other edges.
SLOTS = 24


class Nursery(Struct):
    """Where one thread breeds its share of the population."""

    child: Child
    cycles: Cycles
    members: Ints32
    turn: int
    lengths: Ints
    counts: Ints16  # how many tours hold each edge
    entropy: Floats  # what an edge adds to the population's entropy, by its count
    children: int
    in_blocks: int
    blocks: Blocks
    best: Ints32  # the best child so far, as pairs of joined ends
    best_size: int
    spare: Ints32  # room for one order
    matings: int
    improvements: int


@inline
def _counter(graph: Graph, a: int, b: int) -> int:
    low, high = min(a, b), max(a, b)
    for slot in range(graph.width):
        if graph.near[low * graph.width + slot] == high:
            return low * SLOTS + slot
    return low * SLOTS + graph.width + high % (SLOTS - graph.width)


@kernel
def count_edges(nursery: Nursery, member: int, change: int) -> None:
    child = nursery.child
    before = child.orders[(member + 1) * child.size - 1]
    for at in range(member * child.size, (member + 1) * child.size):
        nursery.counts[_counter(child.graph, before, child.orders[at])] += change
        before = child.orders[at]


@routine
def _recount(nursery: Nursery, change: int) -> float:
    """Count the child's edges in place of the mother's, or the reverse. Returns entropy lost."""
    child, lost = nursery.child, 0.0
    for index in range(child.cut_count):
        onward = 2 * child.cuts[index] + 1
        backward = in_mother(child, onward)
        for edge in range(3):
            end = backward if edge == 2 else onward
            other = child.across[end] if edge else backward
            if edge == 0 or end < other:
                at = _counter(child.graph, node_at(child, end), node_at(child, other))
                count = nursery.counts[at]
                nursery.counts[at] = count + (change if edge else -change)
                lost += nursery.entropy[count] - nursery.entropy[nursery.counts[at]]
    child.work += 3 * child.cut_count
    return lost


@routine
def _choose_child(nursery: Nursery, fathers_lead: int) -> int:
    """Keep the best child in `best`. Returns its gain, which is 0 if none beats the mother."""
    child, cycles, blocks = nursery.child, nursery.cycles, nursery.blocks
    best_gain, best_merit = 0, 0.0
    for number in range(min(cycles.count, nursery.children)):
        blocks.members[0], size, gain = number, 1, 0
        if nursery.in_blocks:
            # Drawn by its ends, a large cycle is the likelier centre.
            end = cycles.ends[below(cycles.random, cycles.starts[cycles.count])]
            size = choose_block(blocks, cycles, blocks.cycle_at[end])
            child.work += 2 * cycles.count + (cycles.difference >> 1)
        for chosen in range(size):
            gain += cycles.gains[blocks.members[chosen]]
        for chosen in range(size):
            cycle = blocks.members[chosen]
            start, stop = cycles.starts[cycle], cycles.starts[cycle + 1]
            for index in range(start, stop, 2):
                cut(child, cycles.ends[index])
            for index in range(start + 1, stop, 2):
                join(
                    child, cycles.ends[index], cycles.ends[index + 1 if index + 1 < stop else start]
                )
        gain = mend(child, gain)
        # A child as long as the father is most likely the father, and adds nothing.
        if gain > 0 and gain != fathers_lead:
            merit = gain / max(_recount(nursery, 1), 1e-9)
            _recount(nursery, -1)
            if merit > best_merit:
                best_gain, best_merit, nursery.best_size = gain, merit, 4 * child.cut_count
                for index in range(child.cut_count):
                    onward = 2 * child.cuts[index] + 1
                    backward = in_mother(child, onward)
                    nursery.best[4 * index], nursery.best[4 * index + 2] = onward, backward
                    nursery.best[4 * index + 1] = child.across[onward]
                    nursery.best[4 * index + 3] = child.across[backward]
        restore(child)
    return best_gain


@routine
def _replace_mother(nursery: Nursery) -> None:
    child, spare, best = nursery.child, nursery.spare, nursery.best
    orders, positions, across, mother = child.orders, child.positions, child.across, child.mother
    child.cut_count = nursery.best_size // 4
    for index in range(0, nursery.best_size, 2):
        join(child, best[index], best[index + 1])
    for index in range(child.cut_count):
        child.cuts[index] = best[4 * index] >> 1
    _recount(nursery, 1)
    end = 0
    for position in range(child.size):
        spare[position] = orders[mother + (end >> 1)]
        end = across[end ^ 1]
    for position in range(child.size):
        orders[mother + position] = spare[position]
        positions[mother + spare[position]] = position
    restore(child)
    child.work += child.size >> 2


@kernel
def breed(nursery: Nursery, matings: int, work: int) -> None:
    """Mate each member with the next in a shuffled ring, round after round, up to either limit."""
    child, cycles, members = nursery.child, nursery.cycles, nursery.members
    work += child.work
    for _ in range(matings):
        if child.work >= work:
            break
        if nursery.turn >= len(members):
            nursery.turn = 0
            for last in range(1, len(members)):
                other = below(cycles.random, last + 1)
                members[last], members[other] = members[other], members[last]
        mother, father = members[nursery.turn], members[(nursery.turn + 1) % len(members)]
        nursery.turn += 1
        child.mother = mother * child.size
        most = child.size if nursery.in_blocks else nursery.children
        find_cycles(cycles, child, father * child.size, most)
        if nursery.in_blocks:
            label_ends(nursery.blocks, cycles, True)
        gain = _choose_child(nursery, nursery.lengths[mother] - nursery.lengths[father])
        if nursery.in_blocks:
            label_ends(nursery.blocks, cycles, False)
        if gain > 0:
            _replace_mother(nursery)
            nursery.lengths[mother] -= gain
            nursery.improvements += 1
        nursery.matings += 1
        child.work += 16
