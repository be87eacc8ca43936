"""`Model`: what `bouton.train` returns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl

from bouton.core.checks import whole
from bouton.core.errors import InputError, listed
from bouton.core.options import refuse_options
from bouton.evaluation.evaluation import Evaluation
from bouton.export.writing import Exported, write_onnx
from bouton.files.atomic import PathLike
from bouton.model.base import BaseModel
from bouton.model.evaluation import evaluate_rows
from bouton.model.explanation.options import ExplainOptions
from bouton.model.onnx import model_graph
from bouton.model.prediction_table import interval_columns, prediction_columns, with_predictions

if TYPE_CHECKING:
    from bouton.model.inspection.trace import ModelTrace
    from bouton.network.inspection.ablation import Damage


class Model(BaseModel):
    """What `train` returns: an ensemble, with its preprocessing and its scores.

    Its methods take a path, a Polars or pandas frame, a dict or an array, and the reader's
    options as keywords. Columns are found by name.
    """

    def predict_table(
        self,
        data: Any,
        coverage: float | None = None,
        *,
        typed: bool = False,
        reasons: int | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """The input as it was written, then `predicted_COL` and any `probability_CLASS`.

        With a `coverage`, also the ends of that range: `low_COL` and `high_COL`. With `typed`, the
        numbers and dates of a text file or workbook come as such, not as text. With `reasons`, so
        many of the largest contributions: `reason_1`, `contribution_1` and so on. They take the
        options of `explain`, and their `effort` is "low" by default.
        """
        batches = self.predict_batches(data, coverage, typed=typed, reasons=reasons, **options)
        return pl.concat(batches, how="vertical_relaxed", rechunk=False)

    def predict_batches(
        self,
        data: Any,
        coverage: float | None = None,
        *,
        typed: bool = False,
        reasons: int | None = None,
        **options: Any,
    ) -> Iterator[pl.DataFrame]:
        """As `predict_table`, but a large file or a folder of parts comes a batch at a time."""
        explainer = None
        if reasons is None:
            options = refuse_options(options, "goes with --reasons", ExplainOptions)
        else:
            from bouton.model.explanation.explainer import Explainer

            reasons, explainer = whole("reasons", reasons), Explainer(self, options, "low")
            options = explainer.reading
        interval = None if coverage is None else self.interval_rule(coverage)
        for rows, logits in self.batch_logits(data, options):
            head, exposure = self.ensemble.head, self.exposure(rows.cells)
            columns = list(prediction_columns(self.target, head, logits, exposure))
            if interval:
                columns += interval_columns(self.target, *interval(*rows.encoded, logits))
            if explainer and reasons:
                columns += explainer.explain(rows).reasons(reasons)
            yield with_predictions(rows.table, columns, typed)

    def evaluate(self, data: Any, *, sample_weight: Any = None, **options: Any) -> Evaluation:
        """Score rows that hold the target, or have `labels=` beside them, and measure their drift.

        Rows without any target get the drift alone. `sample_weight` is a column's name or an array.
        """
        return evaluate_rows(self, data, sample_weight=sample_weight, **options)[0]

    def explain(self, data: Any, **options: Any) -> pl.DataFrame:
        """Shapley values: `base`, then each column's contribution. A row sums to its prediction.

        It takes `of`, `background` and `effort`. See docs/explanations.md.
        """
        from bouton.model.explanation.explainer import Explainer

        explainer = Explainer(self, options)
        parts = (explainer.explain(rows, words=False) for rows in explainer.batches(data))
        return pl.concat(part.frame(explainer.inputs) for part in parts)

    def trace(
        self, row: Any, target: Any = None, *, member: int = 1, learning_rate: float = 0.1
    ) -> "ModelTrace":
        """One row's way through one of the networks, counted from 1, as in `Network.trace`."""
        from bouton.model.inspection.trace import trace_model

        return trace_model(self, row, target, member, learning_rate)

    def knock_out(self, *names: str, member: int = 1) -> "Model":
        """A copy in which one network lacks these neurons ("1:2") and links ("0:1-1:2")."""
        from bouton.model.inspection.members import member_of, with_members

        damaged, networks = member_of(self, member).knock_out(*names), list(self.ensemble.networks)
        networks[member - 1] = damaged
        return with_members(self, networks)

    def damage(self, data: Any, **options: Any) -> "Damage":
        """Ablation: the score as neurons and links are knocked out. See docs/inspecting.md."""
        from bouton.model.inspection.scoring import damage_model

        return damage_model(self, data, options)

    def report(self, path: PathLike, data: Any = None, **options: Any) -> None:
        """Write the scores, and the pictures that fit the task, as one HTML page.

        With `data`, and any options of `evaluate`, the page is of those rows and their drift.
        """
        from bouton.model.report.pages import evaluation_page, training_page

        if data is None and options:
            raise InputError(f"{listed(options)} is for reading `data`, and none was given.")
        page = training_page(self) if data is None else evaluation_page(self, data, **options)[1]
        page.write(path)

    def _repr_html_(self) -> str:
        from bouton.model.report.pages import model_page
        from bouton.model.report.scores import validation_sections

        return model_page(self, *validation_sections(self)).fragment()

    def to_onnx(self, path: PathLike, coverage: float | None = None) -> Exported:
        """Write the whole model as ONNX, with a contract beside it. See docs/onnx.md."""
        weights, warnings = self.ensemble.parameter_count, self.summary.warnings
        return write_onnx(lambda: model_graph(self, coverage), path, weights, warnings)
