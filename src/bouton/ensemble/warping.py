"""Whether warped images are unfair examples, judged by two networks that differ only in them.

A warp changes an angle, a position, or the pitch in a spectrogram, and leaves the label as it was.
"""

import numpy as np

from bouton.ensemble.cross_validation import CrossValidated
from bouton.preprocessing.dataset import Dataset

# Augmentation pays late, so a brief run flatters the network without it. That must win clearly:
# by this share of the other's error, and by this many standard errors.
_LEAST_GAIN, _SIGNIFICANT = 0.25, 2.5


def warping_harms(warped: CrossValidated, plain: CrossValidated, dataset: Dataset) -> bool:
    weights = dataset.training_weights[warped.rows]
    errors, plain_errors = (
        own.ensemble.head.errors(own.logits, dataset.y[own.rows]) for own in (warped, plain)
    )
    gains = weights * (errors - plain_errors)
    noise = gains.std() * np.sqrt(len(gains))
    return bool(gains.sum() > max(_LEAST_GAIN * (errors @ weights), _SIGNIFICANT * noise))
