"""Chained Lin-Kernighan (Lin and Kernighan, 1973; Martin, Otto and Felten, 1991).

Each step of a chain is a sequential 3-opt move, since that can move a segment without reversing
it, as asymmetric costs require. A move removes the edges t1-t2, t3-t4 and t5-t6, and adds t2-t3,
t4-t5 and t6-t1.
"""

from bouton.compute.jit import inline, kernel, routine
from bouton.routes.kernels.costs import NO_NODE, cost
from bouton.routes.kernels.tours import (
    Tour,
    activate,
    pop_active,
    removal_gain,
    step,
    steps_between,
    two_opt_move,
    undo,
)
from bouton.search.kernels.random import below

MAX_DEPTH = 50
# A move makes up to three reversals, and each takes two cells of the log.
_MAX_LOG_PER_CHAIN = 6 * MAX_DEPTH
# A tentative move may reverse at most this many nodes.
_MAX_REVERSAL = 2_000
_KICK_SPAN = 50


@inline
def _was_added(tour: Tour, moves: int, a: int, b: int) -> bool:
    for move in range(moves):
        for at in range(5 * move, 5 * move + 4, 2):
            first, second = tour.chain[at], tour.chain[at + 1]
            if (first == a and second == b) or (first == b and second == a):
                return True
    return False


@routine
def _best_move(tour: Tour, t1: int, t2: int, gain: int, moves: int) -> int:
    """Write the first move that shortens the tour into the chain, or else the most promising.

    `gain` is what the chain has saved, with t1-t2 removed. Returns the same for t1-t6, or 0 if
    there is no move. A 2-opt move has NO_NODE as t5, and t4 as t6.
    """
    graph, chain, at = tour.graph, tour.chain, 5 * moves
    candidates, candidate_costs, width = graph.candidates, graph.candidate_costs, graph.width
    ahead = 1 if step(tour, t1, 1) == t2 else -1
    after_t2, best = step(tour, t2, ahead), 0
    chain[at] = t2
    for third in range(t2 * width, (t2 + 1) * width):
        t3, gain_1 = candidates[third], gain - candidate_costs[third]
        if gain_1 <= 0:
            break
        if t3 == t1 or t3 == after_t2 or tour.position[t3] < 0:  # noqa: SIM109
            continue
        to_t3 = steps_between(tour, t2, t3, ahead)
        # Going back from t3 leaves a path. Going on closes a subtour, which t5 must break.
        for turn in range(-1, 2, 2):
            t4 = step(tour, t3, turn * ahead)
            gain_2 = gain_1 + removal_gain(tour, t3, t4)
            if gain_2 <= 0:
                continue
            if turn < 0 and gain_2 > cost(graph, t4, t1):
                chain[at + 1], chain[at + 2], chain[at + 3], chain[at + 4] = t3, t4, NO_NODE, t4
                return int(gain_2)
            beyond_t4 = step(tour, t4, turn * ahead)
            for fifth in range(t4 * width, (t4 + 1) * width):
                t5, gain_3 = candidates[fifth], gain_2 - candidate_costs[fifth]
                if gain_3 <= 0:
                    break
                if t5 == t3 or t5 == beyond_t4 or t5 == t1 or tour.position[t5] < 0:  # noqa: SIM109
                    continue
                to_t5 = steps_between(tour, t2, t5, ahead)
                if turn > 0 and to_t5 > to_t3:
                    continue
                side = 1 if to_t5 < to_t3 else -1
                for _ in range(2 if turn > 0 and t5 != t2 else 1):
                    t6 = step(tour, t5, side * ahead)
                    side = -side
                    gain_4 = gain_3 + removal_gain(tour, t5, t6)
                    tour.work += 2
                    if gain_4 <= 0:
                        continue
                    improves = gain_4 > cost(graph, t6, t1)
                    if not improves:
                        low, high = min(to_t3, to_t5), max(to_t3, to_t5)
                        moved = tour.size - max(low, high - low, tour.size - high)
                        is_too_long = moved > _MAX_REVERSAL
                        if gain_4 <= best or is_too_long or _was_added(tour, moves, t5, t6):
                            continue
                    chain[at + 1], chain[at + 2], chain[at + 3], chain[at + 4] = t3, t4, t5, t6
                    best = gain_4
                    if improves:
                        return int(best)
    return best


@routine
def _make_move(tour: Tour, t1: int, at: int) -> None:
    chain = tour.chain
    t2, t3, t4, t5, t6 = chain[at], chain[at + 1], chain[at + 2], chain[at + 3], chain[at + 4]
    ahead = 1 if step(tour, t1, 1) == t2 else -1
    if step(tour, t4, ahead) == t3:
        two_opt_move(tour, t1, t2, t4, t3)
        if t5 != NO_NODE:
            two_opt_move(tour, t1, t4, t6, t5)
    elif step(tour, t5, ahead) == t6:
        two_opt_move(tour, t1, t2, t3, t4)
        two_opt_move(tour, t1, t3, t6, t5)
        two_opt_move(tour, t3, t5, t2, t4)
    else:
        two_opt_move(tour, t1, t2, t6, t5)
        two_opt_move(tour, t2, t5, t3, t4)


@routine
def _improve_from(tour: Tour, t1: int, t2: int) -> bool:
    """Chain moves from the edge t1-t2 until the tour is shorter, or undo them all."""
    gain, logged = removal_gain(tour, t1, t2), tour.logged
    for moves in range(tour.depth):
        tour.work += 4
        gain = _best_move(tour, t1, t2, gain, moves)
        if gain <= 0:
            break
        t2 = tour.chain[5 * moves + 4]
        closed = gain - cost(tour.graph, t2, t1)
        if closed <= 0 and moves + 1 == tour.depth:
            break
        _make_move(tour, t1, 5 * moves)
        if closed > 0:
            tour.gained += closed
            activate(tour, t1)
            for at in range(5 * moves + 5):
                if tour.chain[at] != NO_NODE:
                    activate(tour, tour.chain[at])
            return True
    undo(tour, logged)
    return False


@routine
def _double_bridge(tour: Tour) -> None:
    """The kick: three short consecutive segments B C D become D C B."""
    graph, order, size = tour.graph, tour.order, tour.size
    cuts, at = tour.chain, below(tour.random, size)
    span = min(_KICK_SPAN, (size - 2) // 3 - 1)
    saved = 0
    for cut in range(4):
        # With one-way costs every second edge is fixed.
        if graph.one_way and order[at % size] ^ order[(at + 1) % size] == 1:
            at += 1
        cuts[2 * cut], cuts[2 * cut + 1] = order[at % size], order[(at + 1) % size]
        removed = removal_gain(tour, cuts[2 * cut], cuts[2 * cut + 1])
        if removed < 0 or span < 1:
            return
        saved += removed
        at += 1 + below(tour.random, span)
    a, b1, b2, c1 = cuts[0], cuts[1], cuts[2], cuts[3]
    c2, d1, d2, e = cuts[4], cuts[5], cuts[6], cuts[7]
    two_opt_move(tour, a, b1, d2, e)
    two_opt_move(tour, a, d2, d1, c2)
    two_opt_move(tour, d2, c2, c1, b2)
    two_opt_move(tour, c2, b2, b1, e)
    added = cost(graph, a, d1) + cost(graph, d2, c1) + cost(graph, c2, b1) + cost(graph, b2, e)
    tour.gained += saved - added
    for end in range(8):
        activate(tour, cuts[end])


@kernel
def chained_lin_kernighan(tour: Tour, kicks: int, work: int) -> bool:
    """Improve from every active node, then kick up to `kicks` times. False if `work` runs out.

    A kick is accepted if the tour comes out no longer. The call never returns in mid-kick.
    """
    work += tour.work
    while tour.kicked or tour.work < work:
        if tour.queue_size:
            node = pop_active(tour)
            if not tour.kicked:
                tour.logged = 0
            if tour.logged + _MAX_LOG_PER_CHAIN <= len(tour.log):
                for direction in range(-1, 2, 2):
                    if _improve_from(tour, node, step(tour, node, direction)):
                        break
        elif tour.kicked:
            if tour.gained < tour.gained_before_kick:
                undo(tour, 0)
                tour.gained = tour.gained_before_kick
            tour.kicked = 0
        elif tour.kicks < kicks:
            tour.kicked, tour.gained_before_kick, tour.logged = 1, tour.gained, 0
            tour.kicks += 1
            tour.work += 8
            _double_bridge(tour)
        else:
            return True
    return False
