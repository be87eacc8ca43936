"""The images that a model got most wrong, and where it looked in them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Ints
from bouton.ensemble.cross_validation import CrossValidated
from bouton.model.base import BaseModel
from bouton.model.shown_image import ShownImage
from bouton.objectives.head import Predictions
from bouton.objectives.target import Target
from bouton.preprocessing.images.pixels import BYTE_SPAN, WHITE, ImageShape
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.images.sources import ImageSource, open_images

_MOST = 6
# A mask covers two cells each way of a grid with so many.
_CELLS = 6
_THUMBNAIL = ImageShape(128, 128, 3), BYTE_SPAN


class Mistake(NamedTuple):
    row: int
    actual: float
    predicted: float
    """Amounts, or the indices of classes."""
    severity: float
    """The absolute error, or the wrong class's probability."""


def worst_mistakes(target: Target, predictions: Predictions) -> list[Mistake]:
    """A class that the model lacks is no mistake of its own. Several targets have none."""
    if len(target.names) > 1:
        return []
    y, outputs = predictions.y.ravel(), predictions.predicted
    predicted = target.objective.decide(outputs, target.decision_rule).ravel()
    if target.objective.numeric:
        severity = np.abs(predicted - y)
    else:
        severity = outputs[np.arange(len(y)), predicted] * ((predicted != y) & (y >= 0))
    rows = np.argsort(-severity, kind="stable")[:_MOST].tolist()
    return [Mistake(row, y[row], predicted[row], severity[row]) for row in rows if severity[row]]


def mistaken_images(
    model: BaseModel, predictions: Predictions, source: ImageSource, scored: Ints | CrossValidated
) -> dict[int, ShownImage]:
    """By their rows in the predictions. Those are of some rows of the source, or out of fold."""
    intake, images = model.intake, {}
    seen = (intake.shape, intake.span) if isinstance(intake, ImagePreprocessor) else _THUMBNAIL
    for mistake in worst_mistakes(model.target, predictions):
        if isinstance(scored, CrossValidated):
            row = int(scored.rows[mistake.row])
            ensemble = scored.holding_out(row)
        else:
            row, ensemble = int(scored[mistake.row]), model.ensemble
        one = source.single(row)
        pixels = one.pixels(*seen, threads=1, enlarge=True)
        name = "(missing)" if one.names[0] is None else str(one.names[0])
        images[mistake.row] = ShownImage(name, pixels[0], ensemble)
    return images


def occlusion_map(model: BaseModel, image: ShownImage, mistake: Mistake) -> Floats:
    """Occlusion sensitivity (Zeiler and Fergus, 2014): how masking a pixel cuts the error.

    For classes the error is the log odds of the predicted one against the actual one.
    """
    intake, (_, height, width) = model.intake, image.pixels.shape
    assert isinstance(intake, ImagePreprocessor)
    row, column = np.arange(height) * _CELLS // height, np.arange(width) * _CELLS // width
    places = product(range(_CELLS - 1), repeat=2)
    masks = np.array(
        [np.outer(np.isin(row, [r, r + 1]), np.isin(column, [c, c + 1])) for r, c in places]
    )
    (black, white), values = intake.span, image.pixels.transpose(1, 2, 0)
    masked = np.where(masks[..., None], intake.center, values)
    source = open_images(black + (white - black) / WHITE * np.concatenate([values[None], masked]))
    logits = image.ensemble.logits(intake.read(source, thread_count(model.threads))[0])
    if model.target.objective.numeric:
        error = logits[:, 0] * np.sign(mistake.predicted - mistake.actual)
    else:
        error = logits[:, int(mistake.predicted)] - logits[:, int(mistake.actual)]
    return np.asarray(np.tensordot(error[0] - error[1:], masks, 1) / masks.sum(axis=0))
