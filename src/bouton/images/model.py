"""`ImageModel`: what `bouton.train` returns for images."""

from dataclasses import dataclass
from typing import Any

from bouton.compute.memory import Floats
from bouton.compute.threads import thread_count
from bouton.core.checks import one_of
from bouton.files.container import Saved
from bouton.files.options import ReadOptions
from bouton.files.table import Table
from bouton.images.albums import open_album
from bouton.images.intake import ImageIntake, table_of
from bouton.images.options import FOR_TABLES, refuse_given
from bouton.models.model import Model
from bouton.models.target import Reals


@dataclass(eq=False, repr=False)
class ImageModel(Model):
    """Its methods take a folder, an image file, an IDX file, an array or a list of images.

    `evaluate` and `answer` also take `labels`, for images that no subfolder gives a class.
    """

    intake: ImageIntake  # type: ignore[assignment]

    def _sums(
        self, data: Any, options: dict[str, Any], scored: bool = False
    ) -> tuple[Table, Floats, Reals]:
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
    def _load_intake(facts: Any) -> tuple[ImageIntake, int, tuple[int, ...]]:
        intake = ImageIntake.from_json(facts)
        return intake, intake.width, ()
