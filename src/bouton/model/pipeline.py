"""The one training pipeline. Tables and images differ only in the plan that they hand to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Bools
from bouton.core.errors import Interrupted
from bouton.core.notices import Notice, NoticeCollector, warning
from bouton.core.progress import Progress, subrange
from bouton.core.recording import Callback
from bouton.ensemble.cross_validation import CrossValidated, Recipe
from bouton.model.callback import TrainingStep, TrainingWatcher
from bouton.model.mistakes import mistaken_images
from bouton.model.model import Model
from bouton.model.summary import Summary, Validation, training_warnings
from bouton.model.validation import validate
from bouton.preprocessing.base import Preprocessor
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.held_out import HeldOutRows
from bouton.preprocessing.images.sources import ImageSource
from bouton.preprocessing.table import table_preprocessor

# With `time`, the share of the work that the model of the earlier rows takes.
STAND_IN_SHARE = 0.45
_NOT_VALIDATED = (
    "The callback stopped the training before the latest rows were scored, so the scores are "
    "cross-validated. Expect worse on later rows."
)

FinishingStep = Callable[[Model, CrossValidated], None]


@dataclass(frozen=True)
class HoldOut:
    """Validation rows, which take the place of the folds once the model is made."""

    rows: HeldOutRows
    facts: Validation
    stand_in: "Callable[[], TrainingPlan] | None" = None
    """Where the model trains on these rows too: the plan of one that does not."""
    earlier: Bools | slice = field(default_factory=lambda: slice(None))
    """Those of the training rows that the scored model learns from."""

    @classmethod
    def of(cls, rows: HeldOutRows) -> "HoldOut":
        return cls(rows, Validation(rows.source))

    def validate(self, model: Model, progress: Progress | None, watcher: TrainingWatcher) -> None:
        stand_in = None
        if self.stand_in and not watcher.has_stopped:
            # Its notices are not about the model that is returned.
            with NoticeCollector().collecting(), watcher.stoppable():
                stand_in = self.stand_in().train(model.threads, progress)
        if self.stand_in and not stand_in:
            model.add_warning(warning(_NOT_VALIDATED))
            model.summary = replace(model.summary, stopped_by="callback")
            return
        facts = replace(self.facts, cross_validated=model.scores)
        validate(model, self.rows, stand_in)
        model.summary = replace(model.summary, validation=facts)


@dataclass(frozen=True)
class TrainingPlan:
    source: str
    preprocessor: Preprocessor
    dataset: Dataset
    recipe: Recipe
    seed: int | None
    started: float
    """When the preprocessing began, by `perf_counter`."""
    excluded: Mapping[str, str] = field(default_factory=dict)
    """Why each other column is no feature."""
    warnings: Sequence[Notice] = ()
    finishing_steps: Sequence[FinishingStep] = ()
    """Each adds to a model that can predict already, and so can be cut short by Ctrl-C."""
    group: str | None = None
    hold_out: HoldOut | None = None
    scored_images: ImageSource | None = None
    """Those of the hold-out, or else of the dataset."""
    done: float = 0.0
    """The share of all the work that the preprocessing was."""

    def train(
        self,
        threads: int | None,
        progress: Progress | None = None,
        callback: Callback[TrainingStep] | None = None,
    ) -> Model:
        watcher = TrainingWatcher(progress, callback, self.started)
        progress = subrange(watcher, self.done, 1)
        dataset, target, preprocessor = self.dataset, self.dataset.target, self.preprocessor
        share = 1 - STAND_IN_SHARE if self.hold_out and self.hold_out.stand_in else 1
        result = self.recipe.fit(dataset, thread_count(threads), subrange(progress, 0, share))
        if watcher.has_stopped:
            result = result.stopped_by("callback")
        ensemble, columns = result.ensemble, preprocessor.describe()
        if whole := dataset.full_table:  # Its range is wider than the sample's.
            ensemble = replace(
                ensemble, head=replace(ensemble.head, low=whole.low, high=whole.high)
            )
            result = result._replace(ensemble=ensemble)
        unread = []
        if result.kept_inputs is not None:
            preprocessor = table_preprocessor(preprocessor).with_inputs(result.kept_inputs)
            read = {encoder.name for encoder in preprocessor.encoders}
            unread = [name for name in columns if name not in read]
        columns |= dict.fromkeys(unread, "dropped by feature selection")
        baseline = target.mean(dataset.y, dataset.weights)
        target = target.with_cheapest_cutoff(ensemble.head.prior, baseline)
        dataset = dataset._replace(target=target)
        summary = replace(
            Summary.untrained(self.source, target, baseline, self.seed),
            columns={**columns, **self.excluded},
            unread=unread,
            unit=preprocessor.unit,
            group=self.group,
        ).trained(dataset, result)
        warnings = [*self.warnings, *training_warnings(dataset, summary, bool(self.hold_out))]
        seconds = perf_counter() - self.started
        summary = replace(summary, seconds=seconds, warnings=list(map(str, warnings)))
        model = Model(
            preprocessor, target, ensemble, summary, threads, result.runs, result.out_of_fold
        )
        model.notices = warnings
        if summary.stopped_by == "interrupted":
            raise Interrupted(model)
        try:
            for step in self.finishing_steps:
                step(model, result)
            if self.hold_out:
                self.hold_out.validate(model, subrange(progress, share, 1), watcher)
                model.summary = replace(model.summary, seconds=perf_counter() - self.started)
            if self.scored_images and model.answers:
                scored = np.arange(len(self.scored_images)) if self.hold_out else result
                model.mistaken = mistaken_images(model, model.answers, self.scored_images, scored)
        except KeyboardInterrupt:
            raise Interrupted(model) from None
        watcher.tell(1.0)  # It is over anyway, but a callback is to see the end.
        return model
