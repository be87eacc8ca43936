"""Backpropagation as the textbooks teach it: one plain network, and three separate sets of rows."""

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.errors import InputError
from bouton.core.progress import Progress
from bouton.ensemble.cross_validation import Dataset, Fitted
from bouton.ensemble.ensemble import Ensemble, Member, Split, train_members
from bouton.ensemble.folds import NEVER_HELD_OUT, assign_folds
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.network.network import Network
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead


def fit_classic(
    dataset: Dataset,
    network: NetworkOptions,
    classic: ClassicOptions,
    rng: np.random.Generator,
    progress: Progress | None,
) -> Fitted:
    if (network.members or 1, network.effort) != (1, "medium"):
        raise InputError("The classic network is one network: it takes no --members or --effort.")
    truth, is_numeric = dataset.truth, dataset.target.task == "regression"
    tolerance = None if is_numeric else classic.tolerance or 0.1
    readout = OutputHead.for_truth(dataset.target, truth, dataset.weights, tolerance)
    sizes = dataset.inputs.shape[1], *network.hidden_sizes(default=(16,)), dataset.target.outputs
    plain = Network(
        sizes,
        network.activation or "sigmoid",
        "linear" if is_numeric else "sigmoid",
        int(rng.integers(2**62)),
        classic.weight_range,
    )
    fold = assign_folds(truth, dataset.groups, 100, rng)
    # Folds are dealt in turn. Striding by the golden ratio spreads even a few over the three sets.
    place = np.where(fold == NEVER_HELD_OUT, 0, fold * 61 % 100)
    part = np.searchsorted(np.cumsum(classic.shares()), place, side="right")
    learned, judged, tested = (as_contiguous(np.flatnonzero(part == n), np.int32) for n in range(3))
    by_sgd = network.optimizer in (None, "sgd")
    settings = Settings(
        epochs=network.epochs or max(100, min(10_000, 1_000_000 // len(learned))),
        batch_size=network.batch_size or 1,
        optimizer=network.optimizer or "sgd",
        learning_rate=network.learning_rate
        or ((0.005 if is_numeric else 0.1) if by_sgd else 0.001),
        momentum=0.9 if network.momentum is None else network.momentum,
        calming=classic.calming or 1.0,
        dropout=network.dropout or 0.0,
        weight_decay=network.weight_decay or 0.0,
        stop_error=classic.stop_error,
        stop_accuracy=classic.stop_accuracy,
        tolerance=tolerance,
        patience=classic.patience,
        # A stop rule asks for the weights that met it.
        keep_best=bool(classic.patience)
        or (classic.stop_error, classic.stop_accuracy) == (None, None),
        precision=network.precision,
        seconds=network.seconds,
    )
    runs = train_members(
        [Member(plain, settings)], [Split(learned, judged)], dataset.block(readout), 1, progress
    )
    ensemble = Ensemble((plain,), readout)
    sums = ensemble.mean_sums(dataset.inputs[tested])
    answers = readout.answers(sums, truth[tested], dataset.weights[tested])
    return Fitted(ensemble, runs, [Split(learned, tested)], tested, answers, sums[None])
