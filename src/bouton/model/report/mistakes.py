"""The section on a model's worst mistakes among images."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.notices import NoticeCollector
from bouton.core.wording import plain_number, share_text
from bouton.display.page import PageTable, Picture, Section
from bouton.display.sizes import SIZE
from bouton.model.base import BaseModel
from bouton.model.mistakes import mistaken_images, occlusion_map, worst_mistakes
from bouton.model.shown_image import ShownImage
from bouton.objectives.head import Predictions
from bouton.preprocessing.images.pixels import WHITE
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.images.sources import open_images

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What is left of the brightness where a part did not count.
_DIMMED = 0.25
_SIZE = SIZE[0], 2.6


def evaluated_mistakes(
    model: BaseModel, predictions: Predictions | None, data: Any, options: Mapping[str, Any]
) -> Section:
    """Of what `evaluate` was given. A table has none."""
    if predictions is None or not isinstance(model.intake, ImagePreprocessor):
        return Section("", [])
    with NoticeCollector().collecting():  # They were given at the first reading.
        source = open_images(data, options.get("labels"), True, model.intake.shape)
    weights = options.get("sample_weight")
    rows = np.arange(len(source)) if weights is None else np.flatnonzero(np.asarray(weights, float))
    return mistake_section(model, predictions, mistaken_images(model, predictions, source, rows))


def mistake_section(
    model: BaseModel, predictions: Predictions | None, images: Mapping[int, ShownImage]
) -> Section:
    found = worst_mistakes(model.target, predictions) if images and predictions else []
    if not (mistakes := [own for own in found if own.row in images]):
        return Section("", [])
    numeric, shown = model.target.objective.numeric, [images[own.row] for own in mistakes]

    def words(value: float) -> str:
        return plain_number(value) if numeric else str(model.classes[int(value)])

    @cache
    def maps() -> list[Floats]:
        return [occlusion_map(model, images[own.row], own) for own in mistakes]

    severity = plain_number if numeric else share_text
    rows = [
        (number, image.name, words(own.actual), words(own.predicted), severity(own.severity))
        for number, (own, image) in enumerate(zip(mistakes, shown, strict=True), 1)
    ]
    header = "", "Image", "Actual", "Predicted", "Error" if numeric else "Probability"
    caption = (
        "Above, each image as the model sees it. Below, the parts that led to the "
        "prediction stay bright: masking them moves it towards the label. Check the labels "
        "too, as a confident mistake is often a wrong label."
    )
    picture = Picture("Where the model looked", caption, lambda ax: _draw(shown, maps(), ax), _SIZE)
    title = "Largest errors" if numeric else "Most confident mistakes"
    return Section(title, [PageTable(header, rows, "rlllr", wide=True), picture])


def _draw(images: Sequence[ShownImage], maps: Sequence[Floats], ax: "Axes") -> None:
    from bouton.display.charts.tiles import mosaic

    colours = np.array([image.pixels.transpose(1, 2, 0) for image in images]) / WHITE * np.ones(3)
    heat = np.array([own.clip(0) / (own.max() if own.max() > 0 else 1) for own in maps])
    lit = colours * (_DIMMED + (1 - _DIMMED) * heat[..., None])
    numbers = [str(number) for number in range(1, len(images) + 1)]
    mosaic(np.concatenate([colours, lit]), numbers + [""] * len(images), ax, len(images))
