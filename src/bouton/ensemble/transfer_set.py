"""The transfer set of distillation: real and synthetic rows, labelled by the teacher."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, islice
from time import perf_counter
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Bools, Floats32, Ints
from bouton.core.executor import ThreadPool
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.folds import Split
from bouton.preprocessing.dataset import TrainingData

BLOCK = 4096
# Synthetic rows for each real one, and the bounds on their number.
_SYNTHETIC, _FEWEST, _MOST = 20, 40_000, 120_000
# The real rows are repeated until there are this many for each synthetic one.
_REAL = 0.5


class TransferSet(NamedTuple):
    inputs: Floats32
    targets: Floats32
    """Amounts are learned as logits, and classes as probabilities."""
    order: Ints
    """The rows of one epoch."""

    @classmethod
    def of(
        cls,
        teacher: Ensemble,
        real: Floats32,
        synthetic: Iterable[Floats32],
        kept: Bools,
        threads: int,
        seconds: float | None,
    ) -> Self:
        """`synthetic` gives blocks of rows, of which `seconds` may allow fewer than usual.

        The student gets only the `kept` inputs.
        """
        deadline, inputs, logits = perf_counter() + (seconds or math.inf), [], []
        wanted = min(max(_SYNTHETIC * len(real), _FEWEST), _MOST)
        with ThreadPool(threads) as pool:
            for block in chain([real], islice(synthetic, math.ceil(wanted / BLOCK))):
                logits.append(pool.submit(teacher.logits, block, threads))
                inputs.append(block.compress(kept, axis=1))
                # The next block is made while the latest are labelled.
                logits[-threads:][0].result()
                if perf_counter() > deadline:
                    break
        objective = teacher.head.objective
        targets = np.concatenate([future.result() for future in logits])
        targets = targets if objective.numeric else objective.inverse_link(targets)
        repeats = max(round(_REAL * (len(targets) - len(real))) - len(real), 0)
        order = np.append(np.arange(len(targets)), np.arange(repeats) % len(real))
        return cls(np.concatenate(inputs), targets.astype(np.float32, order="C"), order)


def joined(sets: Sequence[TransferSet]) -> tuple[TrainingData, list[Split]]:
    """As one dataset, so that their students can train side by side."""
    inputs, targets, orders = zip(*sets, strict=True)
    starts = accumulate(map(len, inputs), initial=0)
    splits = [
        Split.of(order + start, order[:0]) for order, start in zip(orders, starts, strict=False)
    ]
    return TrainingData(np.concatenate(inputs), np.concatenate(targets)), splits
