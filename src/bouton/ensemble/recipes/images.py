"""Ensembles for images, as a rule of their number. docs/images.md has the reasons."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bouton.core.progress import Progress, subrange
from bouton.ensemble.cross_validation import CrossValidated, combine, cross_validate
from bouton.ensemble.folds import Split, k_fold
from bouton.ensemble.members.linear import LinearMember
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.network_defaults import (
    TRAINING_COPIES,
    default_architecture,
    default_settings,
    initial_parameters,
)
from bouton.ensemble.members.registry import chosen_families
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.ensemble.recipes.table import train_rounds
from bouton.ensemble.training import is_interrupted
from bouton.network.architecture import Architecture
from bouton.network.network import Network
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import Dataset

EPOCHS_BY_EFFORT = {"low": 0.5, "medium": 1, "high": 3}
_EPOCHS, _FEWEST_UPDATES = 24, 2000
# Images times outputs. The probe's solver holds several such arrays, and passes over them often.
_MOST_PROBED_LOGITS = 2_000_000


@dataclass(frozen=True)
class ImageRecipe:
    """Fully connected networks."""

    images: int
    width: int
    options: NetworkOptions
    rng: np.random.Generator

    @property
    def are_many(self) -> bool:
        """Then a twentieth of the images give a sound score, and one network will do."""
        return self.images >= 10_000

    @property
    def count(self) -> int:
        return self.options.members or (1 if self.are_many else FOLDS)

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        return self.fit_on(dataset, self.folds(dataset), threads, progress)

    def folds(self, dataset: Dataset) -> list[Split]:
        return k_fold(dataset.y, dataset.groups, 20 if self.are_many else FOLDS, self.rng)

    def fit_on(
        self, dataset: Dataset, folds: list[Split], threads: int, progress: Progress | None
    ) -> CrossValidated:
        return cross_validate(dataset, self._members, folds, threads, progress)

    def _members(self, head: OutputHead, rows: int) -> list[NetworkMember]:
        architecture, settings = self.architecture(head), self.settings(head, rows)
        architecture.check_memory(copies=TRAINING_COPIES * self.count)
        members = []
        for _ in range(self.count):
            parameters = initial_parameters(architecture, head, self.rng)
            network = Network.from_parameters(
                architecture, parameters, int(self.rng.integers(2**62))
            )
            members.append(NetworkMember(network, settings))
        return members

    def architecture(self, head: OutputHead) -> Architecture:
        hidden = (256, 256, 128) if self.are_many else (128, 128, 128)
        return default_architecture(self.width, hidden, head, self.options)

    def settings(self, head: OutputHead, rows: int) -> Settings:
        """Those of a table, but augmentation takes the place of dropout and of early stopping."""
        options = self.options
        if self.are_many:
            options = replace(options, batch_size=options.batch_size or 256)
        settings = default_settings(head.objective, rows, options)
        batch = settings.batch_size
        updates = math.ceil(rows / batch) if isinstance(batch, int) else 1
        usual = max(_EPOCHS, _FEWEST_UPDATES / updates) * EPOCHS_BY_EFFORT[options.effort]
        epochs = options.epochs or math.ceil(usual)
        return replace(settings, epochs=epochs, dropout=options.dropout or 0.0, keep_best=False)


class PhotoRecipe(ImageRecipe):
    """For a backbone's features: the networks and a linear probe, weighed by ensemble selection."""

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        is_too_large = self.images * dataset.target.outputs > _MOST_PROBED_LOGITS
        if is_too_large or LinearMember not in chosen_families(self.options):
            return super().fit(dataset, threads, progress)
        options = self.options.with_time_share(0.5)
        networks = ImageRecipe(self.images, self.width, options, self.rng)
        first = networks.fit(dataset, threads, subrange(progress, 0, 0.5))
        if not len(first.rows) or is_interrupted(first.runs):
            return first
        head, folds = dataset.fit_head(), first.splits
        seed = int(self.rng.integers(2**31))
        probes = [LinearMember.probe(head, self.width, seed, options.seconds) for _ in folds]
        try:
            train_rounds([probes], folds, dataset, head, threads, subrange(progress, 0.5, 1))
        except KeyboardInterrupt:
            return first.stopped_by("interrupted")
        rounds = [first.ensemble.members, probes]
        result = combine(dataset, head, rounds, folds, first.runs, select=True)
        return result._replace(ensemble=result.ensemble.with_a_network(rounds[0][0]))
