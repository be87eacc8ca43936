"""Whether mirror images are fair examples, judged by a network that has seen none.

If they are, the mean of its logits for an image and for the mirror image predicts better than the
first alone: test-time augmentation (Krizhevsky et al., 2012). With letters or arrows it does not.
"""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.ensemble.cross_validation import CrossValidated
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.images.augmentation import mirrored
from bouton.preprocessing.images.pixels import ImageShape

_MOST_IMAGES = 5000
# A class is harmed if its error rises by this many standard errors.
_SIGNIFICANT = 2.5


def mirroring_helps(
    pilot: CrossValidated, dataset: Dataset, shape: ImageShape, threads: int
) -> bool:
    rows, ensemble = pilot.rows[:: 1 + len(pilot.rows) // _MOST_IMAGES], pilot.ensemble
    inputs, y = dataset.inputs[rows], dataset.y[rows]
    baseline = dataset.target.mean(dataset.y, dataset.weights)
    if not ensemble.head.objective.has_skill(*pilot.out_of_fold[:3], baseline):
        return False  # What it failed to learn may be just what a mirror swaps.
    plain, turned = (ensemble.logits(own, threads) for own in (inputs, mirrored(inputs, shape)))
    changes = ensemble.head.errors((plain + turned) / 2, y) - ensemble.head.errors(plain, y)
    # Among many symmetric classes, "turn left" and "turn right" would hardly move the mean.
    if ensemble.head.objective.exclusive and _harms_a_class(changes, y.astype(np.intp)):
        return False
    return bool(changes @ dataset.training_weights[rows] < 0)


def _harms_a_class(changes: Floats, classes: Ints) -> bool:
    """The deviation is that of all images, as a class may have only one or two."""
    counts = np.bincount(classes)
    noise = (changes - (np.bincount(classes, changes) / counts.clip(1))[classes]).std()
    return bool((np.bincount(classes, changes) > _SIGNIFICANT * noise * np.sqrt(counts)).any())
