"""E-sets of several AB-cycles, by the block2 strategy of Nagata and Kobayashi (2013).

Two cycles touch at a node where each holds one of its two edges in parent A. The fewer such nodes
lie on the border of an E-set, the fewer subtours it makes. A tabu search minimises the border.
"""

from bouton.compute.jit import routine
from bouton.compute.records import Record
from bouton.core.arrays import Ints8, Ints32
from bouton.routes.kernels.ab_cycles import ABCycles
from bouton.routes.kernels.costs import NO_NODE
from bouton.search.kernels.random import below

_MAX_TABU_TENURE = 10
_PATIENCE = 10


class ESetSearch(Record):
    cycle_at: Ints32  # by end
    # By cycle.
    touches: Ints32  # how often it touches other cycles
    contacts: Ints32  # how often it touches those in the E-set
    chosen: Ints8
    tabu_until: Ints32
    members: Ints32  # the best E-set so far


@routine
def label_ends(e_set: ESetSearch, cycles: ABCycles, wanted: bool) -> None:
    """Label each end with its cycle, or clear the labels."""
    for cycle in range(cycles.size):
        for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
            e_set.cycle_at[cycles.ends[index]] = cycle if wanted else NO_NODE
    for cycle in range(cycles.size if wanted else 0):
        e_set.touches[cycle] = 0
        for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
            other = e_set.cycle_at[cycles.ends[index] ^ 1]
            e_set.touches[cycle] += other != NO_NODE and other != cycle


@routine
def _toggle(e_set: ESetSearch, cycles: ABCycles, cycle: int) -> int:
    """Add a cycle to the E-set or remove it. Returns the change in the border's length."""
    sign = 1 - 2 * e_set.chosen[cycle]
    e_set.chosen[cycle] += sign
    for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
        other = e_set.cycle_at[cycles.ends[index] ^ 1]
        if other != NO_NODE and other != cycle:
            e_set.contacts[other] += sign
    return int(sign * (e_set.touches[cycle] - 2 * e_set.contacts[cycle]))


@routine
def choose_e_set(e_set: ESetSearch, cycles: ABCycles, centre: int) -> int:
    """Write an E-set around the cycle `centre` into `members`, and return its size."""
    starts, chosen, contacts = cycles.starts, e_set.chosen, e_set.contacts
    for cycle in range(cycles.size):
        chosen[cycle] = contacts[cycle] = e_set.tabu_until[cycle] = 0
    border = _toggle(e_set, cycles, centre)
    size, centre_size = 0, starts[centre + 1] - starts[centre]
    for cycle in range(cycles.size):
        smaller = starts[cycle + 1] - starts[cycle] < centre_size
        if smaller and contacts[cycle] and below(cycles.random, 2):
            e_set.members[size] = cycle
            size += 1
    for index in range(size):
        border += _toggle(e_set, cycles, e_set.members[index])

    shortest, turn, last_turn = border + 1, 0, 0
    while True:
        if border < shortest:
            shortest, last_turn, size = border, turn + _PATIENCE, 0
            for cycle in range(cycles.size):
                e_set.members[size] = cycle
                size += chosen[cycle]
        turn += 1
        move, least = NO_NODE, len(e_set.cycle_at)
        for cycle in range(cycles.size):
            if (chosen[cycle] or contacts[cycle]) and cycle != centre:
                change = (1 - 2 * chosen[cycle]) * (e_set.touches[cycle] - 2 * contacts[cycle])
                if change < least and turn > e_set.tabu_until[cycle]:
                    move, least = cycle, change
        if move == NO_NODE or turn > last_turn or not shortest:
            return size
        border += _toggle(e_set, cycles, move)
        e_set.tabu_until[move] = turn + 1 + below(cycles.random, _MAX_TABU_TENURE)
