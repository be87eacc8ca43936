"""Ensembles for pixels. Pilot runs decide on the data augmentation."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import ClassVar

from bouton.core.notices import notify
from bouton.core.progress import Progress, subrange
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.folds import Split
from bouton.ensemble.mirroring import mirroring_helps
from bouton.ensemble.recipes.images import ImageRecipe
from bouton.ensemble.training import is_interrupted
from bouton.ensemble.warping import warping_harms
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.images.augmentation import Augmentation
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.pixels import ImageShape

# For each pilot: of all that the members train on, or of a time limit.
_PILOT_SHARE = 0.12


@dataclass(frozen=True)
class PixelRecipe(ImageRecipe):
    """For pixels, which are augmented as the networks train."""

    shape: ImageShape
    image: ImageOptions
    tries_mirroring: ClassVar[bool] = False

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        folds = self.folds(dataset)
        image, may_warp = self.image, self.image.warp != 0 and len(folds[0].validation) > 0
        is_undecided = image.mirror is None and self.shape.width > 1
        tests_mirror = self.tries_mirroring and may_warp and is_undecided
        # With many images a pilot has too few epochs for a warp to show its worth.
        tests_warp = may_warp and image.warp is None and not self.are_many
        if not (tests_mirror or tests_warp):
            return self.fit_on(dataset, folds, threads, progress)
        # The copy gives both pilots the same initial weights and order of images.
        unwarped = replace(self, image=replace(image, warp=0), rng=deepcopy(self.rng))
        pilots = list[CrossValidated]()
        for recipe in [self, unwarped] if tests_warp else [self]:
            start = _PILOT_SHARE * len(pilots)
            own = subrange(progress, start, start + _PILOT_SHARE)
            pilots.append(recipe._pilot(dataset, folds[0], threads, own))
            if is_interrupted(pilots[-1].runs):
                return pilots[0].stopped_by("interrupted")
        if tests_warp and warping_harms(pilots[0], pilots[1], dataset):
            notify("Warping harms on validation images, so training leaves it out.")
            image = unwarped.image
        elif tests_mirror and mirroring_helps(pilots[0], dataset, self.shape, threads):
            notify("Mirroring helps on validation images, so training mirrors half of them.")
            image = replace(image, mirror=True)
        used = _PILOT_SHARE * len(pilots)
        decided = replace(self, image=image, options=self.options.with_time_share(1 - used))
        result = decided.fit_on(dataset, folds, threads, subrange(progress, used, 1))
        pilot = pilots[-1 if image.warp == 0 else 0]
        if is_interrupted(result.runs) and result.runs[0].epochs < pilot.runs[0].epochs:
            return pilot.stopped_by("interrupted")
        return result

    def _pilot(
        self, dataset: Dataset, fold: Split, threads: int, progress: Progress | None
    ) -> CrossValidated:
        """One network, trained briefly, and without mirroring unless that was asked for."""
        medium = replace(self, options=replace(self.options, effort="medium"))
        epochs = medium.settings(dataset.fit_head(), len(fold.train)).epochs
        options = self.options.with_time_share(_PILOT_SHARE)
        epochs = math.ceil(epochs * min(_PILOT_SHARE * self.count, 1))
        options = replace(options, effort="low", members=1, epochs=epochs)
        return replace(self, options=options).fit_on(dataset, [fold], threads, progress)

    def fit_on(
        self, dataset: Dataset, folds: list[Split], threads: int, progress: Progress | None
    ) -> CrossValidated:
        # Many images show much of their own variety, and need less that is made up.
        warp = (0.7 if self.are_many else 1.0) * (1 if self.image.warp is None else self.image.warp)
        share = self.warped_share(len(folds[0].train))
        loader = Augmentation(warp, share, bool(self.image.mirror))
        return super().fit_on(dataset._replace(loader=loader), folds, threads, progress)

    def warped_share(self, rows: int) -> float:
        """Where images are well aligned, a dense network learns less from warped ones alone."""
        return 0.5
