"""`Model`: what `bouton.train` returns."""

from typing import TYPE_CHECKING, Any

from bouton.files.atomic import PathLike
from bouton.model.base import BaseModel

if TYPE_CHECKING:
    from bouton.export.records import Exported
    from bouton.model.inspection.trace import ModelTrace
    from bouton.network.inspection.ablation import Damage


class Model(BaseModel):
    """What `train` returns: networks, with the encoding of their inputs and their scores.

    Its methods take a path, a Polars or pandas frame, a dict or an array, and the reader's
    options as keywords. Columns are found by name.
    """

    def trace(
        self, row: Any, target: Any = None, *, member: int = 1, learning_rate: float = 0.1
    ) -> "ModelTrace":
        """One row's way through one of the networks, counted from 1, as in `Network.trace`."""
        from bouton.model.inspection.trace import trace_model

        return trace_model(self, row, target, member, learning_rate)

    def knock_out(self, *names: str, member: int = 1) -> "Model":
        """A copy in which one network lacks these neurons ("1:2") and links ("0:1-1:2")."""
        from bouton.model.inspection.ablation import knock_out_of_model

        return knock_out_of_model(self, names, member)

    def damage(self, data: Any, **options: Any) -> "Damage":
        """Ablation: the score as neurons and links are knocked out. See docs/inspecting.md."""
        from bouton.model.inspection.ablation import damage_model

        return damage_model(self, data, options)

    def report(self, path: PathLike) -> None:
        """Write the scores, and the pictures that fit the task, as one HTML page."""
        from bouton.model.report.pages import training_page

        training_page(self).write(path)

    def _repr_html_(self) -> str:
        from bouton.model.report.pages import model_page
        from bouton.model.report.scores import validation_sections

        return model_page(self, *validation_sections(self)).fragment()

    def to_onnx(self, path: PathLike, coverage: float | None = None) -> "Exported":
        """Write the whole model as ONNX, with a contract beside it. See docs/onnx.md."""
        from bouton.export import to_onnx

        return to_onnx(self, path, coverage)
