"""Choose blocks of cycles that can be traded together without breaking the tour into many rings.

Two cycles touch where each holds one of a node's two edges in the mother. The fewer such nodes
lie on a block's border, the fewer rings there are to mend. A tabu search keeps the border short.
"""

from bouton.compute.jit import routine
from bouton.core.arrays import Ints8, Ints32
from bouton.routes.kernels.costs import NOBODY
from bouton.routes.kernels.cycles import Cycles
from bouton.routes.kernels.structs import Struct
from bouton.search.kernels.random import below

_LONGEST_TABU = 10
_PATIENCE = 10


class Blocks(Struct):
    cycle_at: Ints32  # by end
    # By cycle.
    touches: Ints32  # how often it touches other cycles
    contacts: Ints32  # how often it touches those in the block
    chosen: Ints8
    tabu_until: Ints32
    members: Ints32  # the best block so far


@routine
def label_ends(blocks: Blocks, cycles: Cycles, wanted: bool) -> None:
    """Say which cycle each end is in, or clear that again."""
    for cycle in range(cycles.count):
        for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
            blocks.cycle_at[cycles.ends[index]] = cycle if wanted else NOBODY
    for cycle in range(cycles.count if wanted else 0):
        blocks.touches[cycle] = 0
        for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
            other = blocks.cycle_at[cycles.ends[index] ^ 1]
            blocks.touches[cycle] += other != NOBODY and other != cycle


@routine
def _toggle(blocks: Blocks, cycles: Cycles, cycle: int) -> int:
    """Take a cycle into the block or out of it. Returns how much longer that makes the border."""
    sign = 1 - 2 * blocks.chosen[cycle]
    blocks.chosen[cycle] += sign
    for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
        other = blocks.cycle_at[cycles.ends[index] ^ 1]
        if other != NOBODY and other != cycle:
            blocks.contacts[other] += sign
    return int(sign * (blocks.touches[cycle] - 2 * blocks.contacts[cycle]))


@routine
def choose_block(blocks: Blocks, cycles: Cycles, centre: int) -> int:
    """Write a block around this cycle into `members`, and return its size."""
    starts, chosen, contacts = cycles.starts, blocks.chosen, blocks.contacts
    for cycle in range(cycles.count):
        chosen[cycle] = contacts[cycle] = blocks.tabu_until[cycle] = 0
    border = _toggle(blocks, cycles, centre)
    size, centre_size = 0, starts[centre + 1] - starts[centre]
    for cycle in range(cycles.count):
        smaller = starts[cycle + 1] - starts[cycle] < centre_size
        if smaller and contacts[cycle] and below(cycles.random, 2):
            blocks.members[size] = cycle
            size += 1
    for index in range(size):
        border += _toggle(blocks, cycles, blocks.members[index])

    shortest, turn, last_turn = border + 1, 0, 0
    while True:
        if border < shortest:
            shortest, last_turn, size = border, turn + _PATIENCE, 0
            for cycle in range(cycles.count):
                blocks.members[size] = cycle
                size += chosen[cycle]
        turn += 1
        move, least = NOBODY, len(blocks.cycle_at)
        for cycle in range(cycles.count):
            if (chosen[cycle] or contacts[cycle]) and cycle != centre:
                change = (1 - 2 * chosen[cycle]) * (blocks.touches[cycle] - 2 * contacts[cycle])
                if change < least and turn > blocks.tabu_until[cycle]:
                    move, least = cycle, change
        if move == NOBODY or turn > last_turn or not shortest:
            return size
        border += _toggle(blocks, cycles, move)
        blocks.tabu_until[move] = turn + 1 + below(cycles.random, _LONGEST_TABU)
