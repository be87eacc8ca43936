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
from bouton.files.table import find_column
from bouton.model.base import BaseModel
from bouton.model.mistakes import mistaken_images, occlusion_map, worst_mistakes
from bouton.model.shown_image import ShownImage
from bouton.objectives.head import Predictions
from bouton.preprocessing.images.pixels import WHITE
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.images.sources import named_images
from bouton.preprocessing.labelled_rows import scored_rows
from bouton.preprocessing.table import TablePreprocessor, table_preprocessor
from bouton.preprocessing.weights import sample_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What is left of the brightness where a part did not count.
_DIMMED = 0.25
_SIZE, _ONE_ROW = (SIZE[0], 2.6), (SIZE[0], 1.4)


def evaluated_mistakes(
    model: BaseModel, predictions: Predictions | None, data: Any, options: Mapping[str, Any]
) -> Section:
    """Of what `evaluate` was given, if it has images and can be read again."""
    intake, names, options = model.intake, model.target.names, dict(options)
    is_piped, weights = isinstance(data, str) and data == "-", options.pop("sample_weight", None)
    columns = intake.encoding.image_columns if isinstance(intake, TablePreprocessor) else []
    if predictions is None or is_piped or not (columns or isinstance(intake, ImagePreprocessor)):
        return Section("", [])
    with NoticeCollector().collecting():  # They were given at the first reading.
        if isinstance(intake, ImagePreprocessor):
            source, table = intake.open(data, options, names, labelled=True)
        else:
            table = table_preprocessor(intake).open(data, options, names, labelled=True)
            source = named_images(table.name, table.frame[columns[0]])
        if isinstance(weights, str):
            weights = table.frame[find_column(table, weights, "--sample-weight")]
        rows = np.flatnonzero(scored_rows(model.target, table, sample_weights(table, weights))[0])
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
    if not isinstance(model.intake, ImagePreprocessor):
        caption = "The other columns count too. Check whether each image belongs to its row."
        picture = Picture("Their images", caption, lambda ax: _draw(shown, [], ax), _ONE_ROW)
    title = "Largest errors" if numeric else "Most confident mistakes"
    return Section(title, [PageTable(header, rows, "rlllr", wide=True), picture])


def _draw(images: Sequence[ShownImage], maps: Sequence[Floats], ax: "Axes") -> None:
    from bouton.display.charts.tiles import mosaic

    colours = np.array([image.pixels.transpose(1, 2, 0) for image in images]) / WHITE * np.ones(3)
    titles = [str(number) for number in range(1, len(images) + 1)]
    if maps:
        heat = np.array([own.clip(0) / (own.max() if own.max() > 0 else 1) for own in maps])
        lit = colours * (_DIMMED + (1 - _DIMMED) * heat[..., None])
        colours, titles = np.concatenate([colours, lit]), titles + [""] * len(images)
    mosaic(colours, titles, ax, len(images))
