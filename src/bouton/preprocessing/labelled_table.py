"""Read a training table, and give each column its role: target, feature, weight or group."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.errors import InputError, listed, suggestion
from bouton.core.notices import emit, notify
from bouton.files.image_paths import with_image_files
from bouton.files.inference.labels import RESPELLED
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.schema import Schema
from bouton.files.table import Table, read
from bouton.files.targets import as_target, require_clear_target
from bouton.objectives.classification import Classification
from bouton.objectives.head import as_rates
from bouton.objectives.registry import find_objective
from bouton.objectives.target import Target, without_infinities
from bouton.objectives.task_detection import infer_target
from bouton.preprocessing.arrays import is_bare_rows, name_columns, read_labels
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.categories import respellings
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.entities import Entities, find_entities
from bouton.preprocessing.held_out import HeldOutRows
from bouton.preprocessing.labelled_rows import require_amounts, trainable_rows
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.screening import (
    IDENTIFIER,
    NO_IMAGES,
    find_image_columns,
    is_wordy,
    may_be_text,
    notify_left_out,
    screen_columns,
)
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.weights import sample_weights

_GROUPS = "groups the rows"


@dataclass(frozen=True)
class LabelledTable:
    source: str
    features: pl.DataFrame
    """With any exposure as the last column."""
    target: Target
    y: Floats
    weights: Floats
    schema: Schema
    positions: tuple[str, ...]
    """Every column that has no other role, left-out ones too."""
    markers: ReadOptions = field(default_factory=ReadOptions)
    excluded: Mapping[str, str] = field(default_factory=dict)
    """Why each other column is no feature."""
    groups: Ints | None = None
    respellings: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    kept: Bools | None = None
    """For each row of the source, whether it is among these."""
    entities: Entities | None = None
    """The `group` column, or one that looks like it."""
    times: pl.Series | None = None
    """The `time` column."""
    texts: Mapping[str, float] = field(default_factory=dict)
    """The columns whose wording is learned from, with each one's ridge penalty."""
    image_paths: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The features that name image files."""
    embedders: Mapping[str, Any] = field(default_factory=dict)
    """For each of those, the `Embedder` whose vectors have replaced it among the `features`."""

    @property
    def group(self) -> str | None:
        """The column that the `groups` are from."""
        return self.entities.column if self.entities and self.entities.set_folds else None

    def subset(self, rows: Bools) -> Self:
        return replace(
            self,
            features=self.features.filter(rows),
            image_paths=pl.DataFrame([paths.filter(rows) for paths in self.image_paths]),
            y=self.y[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            kept=None,
            entities=self.entities and self.entities.subset(rows),
            times=None,
        )

    def held_out(self, rows: Bools) -> HeldOutRows:
        own = self.subset(rows)
        columns = {column.name: column for column in own.features}
        columns |= {own.entities.column: own.entities.values} if own.entities else {}
        return HeldOutRows(self.source, pl.DataFrame(columns), own.y, own.weights, own.image_paths)

    def fit_preprocessor(self, options: EncodingOptions) -> tuple[TablePreprocessor, Floats]:
        """The preprocessor, and the features' cells."""
        columns = [
            TrainingColumn(
                c,
                self.schema[n].keep_case,
                self.respellings.get(n),
                as_text=n in self.texts,
                embedder=self.embedders.get(n),
            )
            for n, c in self.features.to_dict().items()
        ]
        if self.target.exposure is not None:
            columns[-1] = columns[-1]._replace(is_exposure=True)
        encoding, cells = Encoding.fit(columns, options, self.y)
        return TablePreprocessor(encoding, self.schema, self.markers, self.positions), cells


def find_column(table: Table, name: object, option: str) -> str:
    """The column that a user means. Case and outer spaces do not matter, if only one fits."""
    columns = table.frame.columns
    if found := match_names([str(name)], columns):
        return found[str(name)]
    raise InputError(
        f"{table.name} has no column {name!r} for {option}. {suggestion(name, columns)}"
    )


def read_labelled_table(
    data: Any,
    target: str | Sequence[str] | Target | None,
    labels: Any,
    options: DataOptions,
    reading: ReadOptions,
    screen: bool = True,
    find_group: bool = True,
) -> LabelledTable:
    """The targets are the `target` columns of the data, or else `labels`, which stand beside it.

    With labels, a ready `Target` may be given, whose classes then stand. Without `screen`, as for
    a bare array, the only columns left out are e-mail addresses and phone numbers. Without
    `find_group`, no column is taken for repeating entities.
    """
    if is_bare_rows(data):
        data, screen = name_columns(data), False
    ignored = [str(name) for name in options.ignore]
    unread = [
        n for n in ignored if options.time is None or not match_names([str(options.time)], [n])
    ]
    table = read(
        data, reading, ignored=unread + list(map(str, options.as_image)), key=options.group
    )
    respelled = [notice for notice in table.notices if notice.template.endswith(RESPELLED)]
    emit(*(notice for notice in table.notices if notice not in respelled))
    holder, names = _find_targets(table, None if isinstance(target, Target) else target, labels)
    roles = {find_column(table, name, "--ignore"): "ignored" for name in options.ignore}
    if options.group is not None:
        roles[group := find_column(table, options.group, "--group")] = _GROUPS
    weights: Any = options.sample_weight
    if isinstance(weights, str):
        roles[weight := find_column(table, weights, "--sample-weight")] = "weighs the rows"
        weights = table.frame[weight]
    weights = sample_weights(table, weights)
    exposure = None
    if options.exposure is not None:
        if (exposure := find_column(table, options.exposure, "--exposure")) in roles:
            raise InputError(f"{exposure!r} is the exposure, so it cannot have another role too.")
        roles[exposure] = "exposure"
    own_targets = names if holder is table else []
    if both := set(own_targets) & set(roles):
        raise InputError(f"{listed(both)} is the target, so it cannot have another role too.")
    task = objective.task if (objective := options.objective) else options.task
    for name in () if isinstance(target, Target) else names:
        wants_classes = None if task is None else not find_objective(task).numeric
        try:
            require_clear_target(holder, name, wants_classes)
        except InputError as error:
            if holder.raw is table.raw:
                raise
            raise InputError(f"{error} These need the labels as a column of the table.") from None
        holder, is_declared = as_target(holder, name, bool(wants_classes))
        task = task or (Classification.task if is_declared and len(names) == 1 else None)
    targets = pl.DataFrame([without_infinities(holder.frame[name]) for name in names])
    if not (kept := trainable_rows(table, targets, weights)).any():
        raise InputError(f"No row of {table.name} has a value for the target {listed(names)}.")
    frame, targets = table.frame.filter(kept), targets.filter(kept)
    if not isinstance(target, Target):
        target = infer_target(targets, task, holder.schema[names[0]].keep_case)
        target = target.with_positive(options.positive, options.cutoff, options.costs)
    if objective:
        target = replace(target, objective=objective, exposure=exposure)
    y, exposures = target.encode(targets), [] if exposure is None else [exposure]
    _require_learnable(target, y, frame, lambda row: table.row_name(int(kept.nonzero()[0][row])))

    roles = {name: role for name, role in roles.items() if name != exposure}
    positions = [name for name in frame.columns if name not in roles and name not in own_targets]
    columns = [name for name in positions if name != exposure]
    wanted = {find_column(table, name, "--keep") for name in options.keep}
    forced = [find_column(table, name, "--as-image") for name in options.as_image]
    if taken := set(forced) - set(columns):
        raise InputError(f"{listed(taken)} names images, so it cannot have another role too.")
    images, lost = find_image_columns(table, columns, forced, reading)
    # Rows that are left out need no image.
    named = [table.frame[name].set(pl.Series(~kept), None) for name in images]
    located = replace(table, frame=table.frame.with_columns(named))
    frame = with_image_files(located, images, reading.image_root).frame.filter(kept)
    candidates = [name for name in columns if name not in wanted and name not in images]
    unfit = screen_columns(replace(table, frame=frame), candidates, contacts_only=not screen)
    unfit |= {name: NO_IMAGES for name in lost if name not in wanted}
    unfit |= {name: "empty" for name in images if not frame[name].count()}
    reads_text = options.text != "never"
    used = [n for n in columns if n not in unfit or (reads_text and is_wordy(frame[n], unfit[n]))]
    notify_left_out({name: reason for name, reason in unfit.items() if name not in used})
    entities = None if options.group is None else Entities.of(frame[group], set_folds=True)
    if screen and find_group and not entities:
        others = pl.DataFrame(
            [
                column
                for column in frame
                if column.name not in own_targets + exposures + images + lost
            ]
        )
        found = find_entities(others, unfit, y, not target.objective.numeric)
        entities, identifiers = _choose_entities(list(found), used, wanted)
        used = [name for name in used if name not in identifiers]
        unfit = dict.fromkeys(identifiers, IDENTIFIER) | unfit
    groups = entities.codes if entities and entities.set_folds else None
    # No trial of a text is to see a path, which may spell the target.
    features = pl.DataFrame([frame[n].is_null() if n in images else frame[n] for n in used])
    exposed = None if exposure is None else frame[exposure].cast(pl.Float64).to_numpy()
    rates = as_rates(target.objective, y, weights[kept], exposed)
    texts = {}
    if tried := [values.name for values in features if may_be_text(values, options.text)]:
        from bouton.preprocessing.text_selection import choose_texts

        texts = choose_texts(features, tried, *rates, groups, options.text, wanted)
    useless = {name: unfit[name] for name in used if name in unfit and name not in texts}
    notify_left_out(useless)
    used = [name for name in used if name not in useless]
    unfit = {name: reason for name, reason in unfit.items() if name not in used}
    emit(*(notice for notice in respelled if notice.facts["column"] not in (*texts, *images)))
    excluded = roles | {name: f"left out: {reason}" for name, reason in unfit.items()}
    if entities and entities.set_folds:
        excluded[entities.column] = _GROUPS
    if not used:
        why = "".join(f" {name!r} is {reason}." for name, reason in list(unfit.items())[:5])
        if list(unfit.values()) == [IDENTIFIER]:
            why += " If it names image files, say so with --as-image."
        raise InputError(f"{table.name} has no column to learn {listed(names)} from.{why}")
    used += exposures
    if clash := set(names) & set(used):
        raise InputError(
            f"The labels have the name of a column, {listed(clash)}. Use target instead."
        )
    return LabelledTable(
        source=table.name,
        features=pl.DataFrame([frame[name] for name in used]),
        target=target,
        y=y,
        weights=weights[kept],
        kept=kept,
        schema={n: table.schema[n] for n in used} | {n: holder.schema[n] for n in names},
        positions=tuple(positions),
        markers=ReadOptions.from_json(reading.to_json()),
        excluded=excluded,
        groups=groups,
        texts=texts,
        image_paths=pl.DataFrame([frame[name] for name in used if name in images]),
        entities=entities,
        times=None if options.time is None else _times(table, options.time, names).filter(kept),
        respellings={
            name: respellings(table.raw[name], table.frame[name])
            for name in used
            if frame[name].dtype == pl.String and name not in images
        },
    )


def _times(table: Table, name: str, targets: Collection[str]) -> pl.Series:
    times = without_infinities(table.frame[find_column(table, name, "--time")])
    if times.name in targets:
        raise InputError(f"{times.name!r} is the target, so it cannot have another role too.")
    if table.schema[times.name].kind not in ("date", "number"):
        raise InputError(
            f"--time needs a column of dates or numbers, and {times.name!r} was read as "
            f"{table.schema[times.name].kind}. --date-order or --as-number may help to read it."
        )
    return times


def _require_learnable(
    target: Target, y: Floats, frame: pl.DataFrame, row_name: Callable[[int], str]
) -> None:
    require_amounts(target, y, frame, row_name)
    if target.objective.support and not (any_above := (y > 0).any(axis=0)).all():
        raise InputError(
            f"The target {target.names[any_above.argmin()]!r} is 0 in every row, so the "
            f"{target.objective.loss} loss has nothing to learn."
        )


def _find_targets(table: Table, target: Any, labels: Any) -> tuple[Table, list[str]]:
    """The table that holds the targets, and their columns' names."""
    if not isinstance(target, str | list | tuple) and np.ndim(target):
        raise InputError("target is a column's name. Give an array of values as labels=...")
    if (target is None or target in ([], ())) == (labels is None):
        raise InputError(
            "Say what to predict: a column as the target, or else labels beside the data. The "
            f"columns are {listed(table.frame.columns, most=20)}."
        )
    if labels is not None:
        beside = read_labels(labels, table)
        return beside, beside.frame.columns
    wanted = target if isinstance(target, list | tuple) else [target]
    names = list(dict.fromkeys(find_column(table, name, "--target") for name in wanted))
    return table, names


def _choose_entities(
    found: list[Entities], used: Collection[str], wanted: Collection[str]
) -> tuple[Entities | None, list[str]]:
    """The coarsest, of those that may set the folds if any do; and the columns to leave out."""
    found = sorted(found, key=lambda own: (not own.set_folds, own.distinct))
    identifiers = [own.column for own in found if own.set_folds]
    # To keep one is to say that the model is for known entities, as it must be with nothing else.
    if not identifiers or set(identifiers) & set(wanted) or set(used) <= set(identifiers):
        return found[0]._replace(set_folds=False) if found else None, []
    notify(
        "The target hardly varies within {column!r}, so that column groups the rows and is no "
        "input: the scores are for new values of it. If the model is for the known ones, name the "
        "column with the option `keep`.",
        column=identifiers[0],
    )
    return found[0], [name for name in identifiers if name in used]
