"""A table goes in, a model comes out."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Ints
from bouton.core.checks import seeded
from bouton.core.errors import Interrupted, counted, listed
from bouton.core.notices import warn
from bouton.core.progress import Progress
from bouton.ensemble.classic import fit_classic
from bouton.ensemble.cross_validation import Dataset, Fitted
from bouton.ensemble.folds import copies, with_copies_together
from bouton.ensemble.options import ClassicOptions, DataOptions, NetworkOptions, sort_options
from bouton.ensemble.out_of_core.stream import Spilled, Stream
from bouton.ensemble.recipe import TableRecipe, encoding_detail
from bouton.ensemble.stages import fit_with_encores
from bouton.evaluation.conformal import FEWEST_ERRORS, MOST_ERRORS, ConformalIntervals
from bouton.evaluation.drift import is_much_worse, time_order
from bouton.evaluation.extrapolation import error_share, for_whole_ensemble
from bouton.evaluation.importance import column_importance, leading_effects
from bouton.evaluation.leakage import find_giveaways
from bouton.evaluation.records import Evaluation, Summary
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.model.model import Model
from bouton.objectives.metrics import usual_answer
from bouton.preprocessing.dataset import LabelledTable, read_labelled_table
from bouton.preprocessing.encoders.describing import describe_column
from bouton.preprocessing.encoders.learning import Detail, learn_encoding
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.weights import class_weights


def train_table(
    data: Any,
    target: str | Sequence[str] | None,
    labels: Any,
    seed: int | None,
    threads: int | None,
    progress: Progress | None,
    options: dict[str, Any],
) -> Model:
    """`bouton.train` explains the arguments."""
    kinds = DataOptions, NetworkOptions, ClassicOptions, ReadOptions
    parts, network, classic, reading = sort_options(options, *kinds)
    with ExitStack() as files:
        # Arrays beside the table, and the textbook's network, need all the rows at once.
        is_plain = labels is None and isinstance(parts.sample_weight, str | None) and not classic
        if is_plain and target is not None and is_streamed(data):
            stream = Stream(data, target, parts, reading, files)
            examples, rest = stream.examples, stream if stream.is_sampled else None
        else:
            examples, rest = read_labelled_table(data, target, labels, parts, reading), None
        model = train_on(
            examples, parts, network, seed, threads, progress, classic=classic, stream=rest
        )
    for warning in model.summary.warnings:
        warn(warning)
    return model


def train_on(
    examples: LabelledTable,
    parts: DataOptions,
    network: NetworkOptions,
    seed: int | None,
    threads: int | None,
    progress: Progress | None = None,
    audit: bool = True,
    classic: ClassicOptions | None = None,
    stream: Stream | None = None,
) -> Model:
    """`audit` looks for giveaways, drift and importance, which fill the summary alone.

    A `stream` is the table of which the examples are a sample.
    """
    started, rng, workers = perf_counter(), seeded(seed), thread_count(threads)
    encoding, cells, dataset = encode_dataset(examples, parts, rng, bool(classic))
    columns, target, truth = encoding.columns, dataset.target, dataset.truth
    dataset = dataset._replace(time_order=time_order(columns, cells, truth) if audit else None)
    warnings = list(find_giveaways(columns, cells, target, truth, parts.keep)) if audit else []
    # Its own generator, so that whether a table is audited changes nothing else.
    chance = np.random.default_rng(0)
    sample = cells[:, chance.permutation(len(truth))[:2000]]
    spilled = stream.spill(encoding, cells, dataset) if stream else None
    del cells
    if classic:
        fitted = fit_classic(dataset, network, classic, rng, progress)
    elif spilled:
        recipe = TableRecipe(encoding, network, rng, spilled.rows)
        fitted = spilled.widened(
            fit_with_encores(dataset, recipe, workers, progress, spilled.serve)
        )
    else:
        fitted = fit_with_encores(dataset, TableRecipe(encoding, network, rng), workers, progress)
    taken = {c.name: describe_column(c, examples.readings[c.name]) for c in columns}
    for number in fitted.unread:
        taken[columns[number].name] += "; unread, as it did no good"
    taken |= examples.left_out
    summary = summarize(dataset, fitted, examples.source, taken, warnings, started, seed, spilled)
    intake = TablePreprocessor(encoding, examples.readings, examples.marks, examples.positions)
    model = Model(intake, target, fitted.ensemble, summary, threads, fitted.runs, fitted.held_out)
    if summary.stopped_by == "interrupted":
        raise Interrupted(model)
    try:
        if target.task == "regression":
            model.ranges = _learn_ranges(dataset, fitted, encoding, examples.groups, chance)
        if audit and summary.held_out.has_skill:
            importance = column_importance(encoding, dataset, fitted, chance)
            effects = leading_effects(encoding, sample, target, fitted.ensemble, importance)
            model.summary = replace(summary, importance=importance, effects=effects)
    except KeyboardInterrupt:
        raise Interrupted(model) from None
    return model


def encode_dataset(
    examples: LabelledTable, parts: DataOptions, rng: np.random.Generator, classic: bool = False
) -> tuple[Encoding, Floats, Dataset]:
    features, target, truth = examples.features, examples.target, examples.truth
    cased = [name for name, reading in examples.readings.items() if reading.keep_case]
    detail = Detail(bins=0, most_one_hot=200) if classic else encoding_detail(features.width)
    encoding, cells = learn_encoding(features, detail, cased, examples.respelled)
    if (groups := examples.groups) is None:
        groups = copies(cells, truth, rng)
    elif parts.group:
        groups = with_copies_together(groups, copies(cells, truth, rng))
    dataset = Dataset(
        encoding.inputs(cells),
        target,
        truth,
        examples.weights,
        class_weights(target, truth, examples.weights, parts.class_weight),
        groups,
    )
    return encoding, cells, dataset


def _learn_ranges(
    dataset: Dataset,
    fitted: Fitted,
    encoding: Encoding,
    groups: Ints | None,
    rng: np.random.Generator,
) -> ConformalIntervals | None:
    rows = fitted.rows
    if len(rows) < FEWEST_ERRORS:
        return None
    chosen = rng.permutation(len(rows))[:MOST_ERRORS]
    if groups is not None:  # The widths are judged by the first rows, so those are whole groups.
        codes = np.unique(groups[rows[chosen]], return_inverse=True)[1]
        chosen = chosen[np.argsort(rng.permutation(codes.max() + 1)[codes], kind="stable")]
    errors = fitted.held_out.truth[chosen] - fitted.held_out.estimates[chosen]
    inputs, sums = dataset.inputs[rows[chosen], : encoding.plain_width], fitted.rounds.mean(axis=0)
    inputs[:, np.isin(encoding.sources[: encoding.plain_width], fitted.unread)] = 0
    # New rows may lie beyond all of a small table, as none of its own does.
    errors *= error_share(fitted, power=1) * (1 + 6 / len(rows))
    return ConformalIntervals.learn(inputs, sums[chosen], errors, rng)


def summarize(
    dataset: Dataset,
    fitted: Fitted,
    source: str,
    columns: dict[str, str],
    warnings: list[str],
    started: float,
    seed: int | None,
    spilled: Spilled | None = None,
) -> Summary:
    target, truth, weights = dataset.target, dataset.truth, dataset.weights
    usual = usual_answer(target, truth, weights)
    held_out = for_whole_ensemble(Evaluation.of(target, fitted.held_out, usual), fitted)
    latest, is_worse = None, False
    if fitted.latest:
        answers, earlier, shuffled = fitted.latest
        usual_then = usual_answer(target, truth[earlier], weights[earlier])
        latest = Evaluation.of(target, answers, usual_then)
        is_worse = is_much_worse(latest, Evaluation.of(target, shuffled, usual))
    architectures = [network.architecture for network in fitted.ensemble.networks]
    reasons = {run.stopped_by for run in fitted.runs}
    return Summary(
        source=source,
        rows=spilled.rows if spilled else len(truth),
        task=target.task,
        targets=list(target.names),
        columns=columns,
        usual_answer=usual.tolist(),
        held_out=held_out,
        latest=latest,
        latest_is_worse=is_worse,
        members=len(architectures),
        layers=list(architectures[0].widths),
        parameters=sum(architecture.parameter_count for architecture in architectures),
        epochs=max(run.epochs for run in fitted.runs),
        stopped_by=min(
            reasons, key=lambda reason: (reason != "interrupted", reason != "seconds", reason)
        ),
        seconds=perf_counter() - started,
        seed=seed,
        warnings=[*warnings, *_cautions(dataset, held_out, is_worse, spilled)],
    )


def _cautions(
    dataset: Dataset, held_out: Evaluation, latest_is_worse: bool, spilled: Spilled | None
) -> Iterator[str]:
    if not held_out.rows:
        few = counted(len(dataset.truth), "row")
        yield f"Of {few}, none were held out, so the model has no score."
    if latest_is_worse:
        yield (
            "The rows change over time, or down the file: the latest fifth is predicted much worse "
            "from the earlier rows than shuffled rows are. If that order is one of time, expect "
            "the worse score on future rows."
        )
    if dataset.target.task == "classification":
        counts = np.bincount(dataset.truth.astype(np.intp), minlength=dataset.target.outputs)
        counts = spilled.class_counts if spilled else counts
        if lone := [c for c, n in zip(dataset.target.classes[0], counts, strict=True) if n == 1]:
            yield f"Only one row shows {listed(lone)}: too few to learn or to score that class."
