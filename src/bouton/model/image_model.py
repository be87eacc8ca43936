"""`ImageModel`: what `bouton.train` returns for images."""

from dataclasses import dataclass
from typing import Any

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import one_of
from bouton.files.model_file import Saved
from bouton.files.options import ReadOptions
from bouton.files.table import Table
from bouton.model.model import Model
from bouton.preprocessing.images.options import FOR_TABLES, refuse_given
from bouton.preprocessing.images.preprocessor import ImagePreprocessor, table_of
from bouton.preprocessing.images.sources import open_album


@dataclass(eq=False, repr=False)
class ImageModel(Model):
    """Its methods take a folder, an image file, an IDX file, an array or a list of images.

    `evaluate` and `answer` also take `labels`, for images that no subfolder gives a class.
    """

    intake: ImagePreprocessor  # type: ignore[assignment]

    def _sums(
        self, data: Any, options: dict[str, Any], scored: bool = False
    ) -> tuple[Table, Floats32, Floats]:
        for name in refuse_given(options, FOR_TABLES, ReadOptions):
            one_of("An option", name, ["labels"])
        threads = thread_count(self.threads)
        album = open_album(data, options.get("labels"), scored, self.intake.shape)
        inputs = self.intake.read(album, threads).as_inputs()
        table = table_of(album, self.target.names[0], self.intake.has_text_labels)
        return table, inputs, self.ensemble.mean_sums(inputs, threads)

    def to_saved(self) -> Saved:
        return super().to_saved()._replace(kind="image model")

    @staticmethod
    def _load_intake(facts: Any) -> tuple[ImagePreprocessor, int, tuple[int, ...]]:
        intake = ImagePreprocessor.from_json(facts)
        return intake, intake.width, ()
