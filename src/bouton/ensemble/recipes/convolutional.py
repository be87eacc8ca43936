"""The default ensemble for pixels: convolutional networks, sized by the data and the effort.

docs/images.md has the reasons.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bouton.core.progress import Progress
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.members.network_defaults import default_settings
from bouton.ensemble.recipes.images import EPOCHS_BY_EFFORT
from bouton.ensemble.recipes.pixels import PixelRecipe
from bouton.network.architecture import Architecture
from bouton.network.checks import checked_architecture, warn_if_too_few_to_normalize
from bouton.network.convolution.layers import Conv, MapLayer, Pool
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.images.pixels import ImageShape

Blocks = tuple[tuple[Conv, ...], ...]
"""The convolutions at each resolution."""


def _normed(*filters: int, stride: int = 1) -> tuple[Conv, ...]:
    return tuple(Conv(count, stride=stride, batch_norm=True) for count in filters)


def _residual(filters: int) -> tuple[Conv, ...]:
    return *_normed(filters), Conv(filters, batch_norm=True, residual=2)


SMALL: Blocks = _normed(16), _normed(32, 32), _normed(64)
MEDIUM: Blocks = _normed(32), _normed(64, 64), _normed(128)
# ResNet-9 (Page, 2018), at half its width.
LARGE: Blocks = _normed(32, 64), _residual(64) + _normed(128), _normed(256), _residual(256)
_FOR_FEW_IMAGES = {"low": SMALL, "medium": SMALL, "high": MEDIUM}
_FOR_MANY_IMAGES = {"low": SMALL, "medium": MEDIUM, "high": LARGE}
# Strided convolutions shrink an image to the first side, and pools shrink its maps to the second.
_FIRST_SIDE, _LAST_SIDE = 40, 4


def map_layers(shape: ImageShape, blocks: Blocks) -> list[MapLayer]:
    """There is no global pool, so that the output can depend on where things are."""
    layers, sides = list[MapLayer](), np.array(shape[:2])
    while sides.max() > _FIRST_SIDE:
        layers += _normed(blocks[0][0].filters, stride=2)
        sides -= sides // 2
    for block in blocks:
        layers += block
        if sides.min() > 1 and sides.max() > _LAST_SIDE:
            layers.append(Pool(2))
            sides //= 2
    return layers


@dataclass(frozen=True)
class ConvolutionalRecipe(PixelRecipe):
    tries_mirroring = True

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        warn_if_too_few_to_normalize(self.options.batch_size)
        return super().fit(dataset, threads, progress)

    def architecture(self, head: OutputHead) -> Architecture:
        blocks = (_FOR_MANY_IMAGES if self.are_many else _FOR_FEW_IMAGES)[self.options.effort]
        layers, activation = map_layers(self.shape, blocks), self.options.activation or "silu"
        return checked_architecture(
            [tuple(self.shape), *layers, head.outputs], activation, head.objective.activation
        )

    def _epochs(self, rows: int, effort: str) -> int:
        """At medium effort 190 for 50 images, 57 for 1,000 and 12 for 50,000."""
        return self.options.epochs or math.ceil(900 * rows**-0.4 * EPOCHS_BY_EFFORT[effort])

    def warped_share(self, rows: int) -> float:
        """The more often a network sees an image, the less often it sees it as it is."""
        return min(self._epochs(rows, self.options.effort) / 24, 1.0)

    def settings(self, head: OutputHead, rows: int) -> Settings:
        options, epochs = self.options, self._epochs(rows, self.options.effort)
        # The batch and the number of updates both grow as the root of the run's length.
        batch = 2 ** round(math.log2(min(max(math.sqrt(epochs * rows) / 12, 16), 256)))
        is_adam = options.optimizer in (None, "adam")
        options = replace(
            options,
            epochs=epochs,
            batch_size=options.batch_size or batch,
            learning_rate=options.learning_rate or (0.1 if is_adam else None),
            momentum=0.85 if options.momentum is None else options.momentum,
            dropout=options.dropout or 0.0,
        )
        settings = default_settings(head.objective, rows, options)
        return replace(
            settings, variance_momentum=0.99, schedule="linear", warmup=0.2, keep_best=False
        )
