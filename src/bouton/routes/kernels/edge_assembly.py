"""The genetic algorithm with edge assembly crossover, EAX (Nagata and Kobayashi, 2013).

An offspring is parent A with the edges of an E-set, one AB-cycle or a block of them, replaced by
parent B's. The offspring with the most gain per loss of edge entropy replaces A.
"""

from bouton.compute.jit import inline, kernel, routine
from bouton.compute.records import Record
from bouton.core.arrays import Floats, Ints, Ints16, Ints32
from bouton.routes.kernels.ab_cycles import ABCycles, find_ab_cycles
from bouton.routes.kernels.costs import TourGraph
from bouton.routes.kernels.e_sets import ESetSearch, choose_e_set, label_ends
from bouton.routes.kernels.offspring import (
    Offspring,
    cut,
    join,
    merge_subtours,
    node_at,
    partner_in_a,
    restore,
)
from bouton.search.kernels.random import below

# Edge counters per node: one for each candidate, and the rest shared by its other edges.
SLOTS = 24


class Subpopulation(Record):
    """The members that one thread evolves, and its working memory."""

    child: Offspring
    cycles: ABCycles
    members: Ints32
    turn: int
    lengths: Ints
    counts: Ints16  # how many tours hold each edge
    entropy: Floats  # what an edge adds to the population's entropy, by its count
    max_offspring: int
    in_blocks: int
    e_set: ESetSearch
    best: Ints32  # the best offspring so far, as pairs of joined ends
    best_size: int
    scratch: Ints32  # room for one order
    matings: int
    improvements: int


@inline
def _counter(graph: TourGraph, a: int, b: int) -> int:
    low, high = min(a, b), max(a, b)
    for slot in range(graph.width):
        if graph.candidates[low * graph.width + slot] == high:
            return low * SLOTS + slot
    return low * SLOTS + graph.width + high % (SLOTS - graph.width)


@kernel
def count_edges(group: Subpopulation, member: int, change: int) -> None:
    child = group.child
    before = child.orders[(member + 1) * child.size - 1]
    for at in range(member * child.size, (member + 1) * child.size):
        group.counts[_counter(child.graph, before, child.orders[at])] += change
        before = child.orders[at]


@routine
def _update_counts(group: Subpopulation, change: int) -> float:
    """Count the offspring's edges in place of A's, or undo that. Returns the entropy lost."""
    child, lost = group.child, 0.0
    for index in range(child.cut_count):
        onward = 2 * child.cuts[index] + 1
        backward = partner_in_a(child, onward)
        for edge in range(3):
            end = backward if edge == 2 else onward
            other = child.partner[end] if edge else backward
            if edge == 0 or end < other:
                at = _counter(child.graph, node_at(child, end), node_at(child, other))
                count = group.counts[at]
                group.counts[at] = count + (change if edge else -change)
                lost += group.entropy[count] - group.entropy[group.counts[at]]
    child.work += 3 * child.cut_count
    return lost


@routine
def _best_offspring(group: Subpopulation, b_lead: int) -> int:
    """Store the best offspring in `best`. Returns its gain, or 0 if none beats parent A."""
    child, cycles, e_set = group.child, group.cycles, group.e_set
    best_gain, best_score = 0, 0.0
    for number in range(min(cycles.size, group.max_offspring)):
        e_set.members[0], size, gain = number, 1, 0
        if group.in_blocks:
            # Draw an end, so that a large cycle is the likelier centre.
            end = cycles.ends[below(cycles.random, cycles.starts[cycles.size])]
            size = choose_e_set(e_set, cycles, e_set.cycle_at[end])
            child.work += 2 * cycles.size + (cycles.unshared_count >> 1)
        for chosen in range(size):
            gain += cycles.gains[e_set.members[chosen]]
        for chosen in range(size):
            cycle = e_set.members[chosen]
            start, stop = cycles.starts[cycle], cycles.starts[cycle + 1]
            for index in range(start, stop, 2):
                cut(child, cycles.ends[index])
            for index in range(start + 1, stop, 2):
                following = index + 1 if index + 1 < stop else start
                join(child, cycles.ends[index], cycles.ends[following])
        gain = merge_subtours(child, gain)
        # An offspring as long as B is most likely B itself, and would only cost diversity.
        if gain > 0 and gain != b_lead:
            score = gain / max(_update_counts(group, 1), 1e-9)
            _update_counts(group, -1)
            if score > best_score:
                best_gain, best_score, group.best_size = gain, score, 4 * child.cut_count
                for index in range(child.cut_count):
                    onward = 2 * child.cuts[index] + 1
                    backward = partner_in_a(child, onward)
                    group.best[4 * index], group.best[4 * index + 2] = onward, backward
                    group.best[4 * index + 1] = child.partner[onward]
                    group.best[4 * index + 3] = child.partner[backward]
        restore(child)
    return best_gain


@routine
def _replace_parent(group: Subpopulation) -> None:
    child, scratch, best = group.child, group.scratch, group.best
    orders, positions, parent_a = child.orders, child.positions, child.parent_a
    child.cut_count = group.best_size // 4
    for index in range(0, group.best_size, 2):
        join(child, best[index], best[index + 1])
    for index in range(child.cut_count):
        child.cuts[index] = best[4 * index] >> 1
    _update_counts(group, 1)
    end = 0
    for position in range(child.size):
        scratch[position] = orders[parent_a + (end >> 1)]
        end = child.partner[end ^ 1]
    for position in range(child.size):
        orders[parent_a + position] = scratch[position]
        positions[parent_a + scratch[position]] = position
    restore(child)
    child.work += child.size >> 2


@kernel
def evolve(group: Subpopulation, matings: int, work: int) -> None:
    """Mate each member with the next in a random cyclic order, up to either limit."""
    child, cycles, members = group.child, group.cycles, group.members
    work += child.work
    for _ in range(matings):
        if child.work >= work:
            break
        if group.turn >= len(members):
            group.turn = 0
            for last in range(1, len(members)):
                other = below(cycles.random, last + 1)
                members[last], members[other] = members[other], members[last]
        parent_a, parent_b = members[group.turn], members[(group.turn + 1) % len(members)]
        group.turn += 1
        child.parent_a = parent_a * child.size
        max_cycles = child.size if group.in_blocks else group.max_offspring
        find_ab_cycles(cycles, child, parent_b * child.size, max_cycles)
        if group.in_blocks:
            label_ends(group.e_set, cycles, True)
        gain = _best_offspring(group, group.lengths[parent_a] - group.lengths[parent_b])
        if group.in_blocks:
            label_ends(group.e_set, cycles, False)
        if gain > 0:
            _replace_parent(group)
            group.lengths[parent_a] -= gain
            group.improvements += 1
        group.matings += 1
        child.work += 16
