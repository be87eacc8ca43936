"""Backpropagation as the textbooks teach it: one network, and a train/validation/test split."""

from dataclasses import dataclass

import numpy as np

from bouton.core.errors import InputError
from bouton.core.progress import Progress
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.folds import NEVER_HELD_OUT, Split, assign_folds
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.ensemble.training import train_members
from bouton.network.network import Network
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoders.base import EncodingOptions

CLASSIC_ENCODING = EncodingOptions(bins=0, most_one_hot=200, embeddings_per_category=0)


@dataclass(frozen=True)
class ClassicRecipe:
    width: int
    options: NetworkOptions
    classic: ClassicOptions
    rng: np.random.Generator

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        options, y, is_numeric = self.options, dataset.y, dataset.target.objective.numeric
        if (options.members or 1, options.effort, options.families) != (1, "medium", None):
            raise InputError(
                "The classic network is one network: it takes no --members, --effort or --families."
            )
        tolerance = None if is_numeric else self.classic.tolerance or 0.1
        head = OutputHead.fit(dataset.target, y, dataset.weights, tolerance)
        network = Network(
            (self.width, *options.hidden_sizes(default=(16,)), head.outputs),
            options.activation or "sigmoid",
            "linear" if is_numeric else "sigmoid",
            int(self.rng.integers(2**62)),
            self.classic.weight_range,
        )
        fold = assign_folds(y, dataset.groups, 100, self.rng)
        # Folds are dealt in turn. Striding by the golden ratio spreads them over the sets.
        percentile = np.where(fold == NEVER_HELD_OUT, 0, fold * 61 % 100)
        part = np.searchsorted(np.cumsum(self.classic.shares()), percentile, side="right")
        train, validation, test = (np.flatnonzero(part == n).astype(np.int32) for n in range(3))
        member = NetworkMember(network, self._settings(head, len(train)))
        data = dataset.training_data(head)
        runs = train_members([member], [Split(train, validation)], data, 1, progress)
        ensemble = Ensemble((member,), head)
        logits = ensemble.logits(dataset.inputs[test])
        predictions = dataset.predictions(head, logits, test)
        return CrossValidated(
            ensemble, runs, [Split(train, test)], [ensemble], test, logits, predictions
        )

    def _settings(self, head: OutputHead, rows: int) -> Settings:
        options, classic = self.options, self.classic
        # A linear output's error is unbounded, and so needs smaller steps than a sigmoid's.
        rate = 0.001 if options.optimizer == "adam" else 0.005 if head.objective.numeric else 0.1
        has_goal = (classic.stop_error, classic.stop_accuracy) != (None, None)
        return Settings(
            **head.objective.network_settings if head.objective.numeric else {},
            epochs=options.epochs or max(100, min(10_000, 1_000_000 // rows)),
            batch_size=options.batch_size or 1,
            optimizer=options.optimizer or "sgd",
            learning_rate=options.learning_rate or rate,
            momentum=0.9 if options.momentum is None else options.momentum,
            calming=classic.calming or 1.0,
            dropout=options.dropout or 0.0,
            weight_decay=options.weight_decay or 0.0,
            stop_error=classic.stop_error,
            stop_accuracy=classic.stop_accuracy,
            tolerance=head.tolerance,
            patience=classic.patience,
            keep_best=bool(classic.patience)
            or not has_goal,  # A goal wants the weights that met it.
            precision=options.precision,
            seconds=options.seconds,
        )
