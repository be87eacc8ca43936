"""Read a training table, and divide it into targets, features, weights and groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.notices import emit
from bouton.files.inference.labels import RESPELLED
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.schema import Schema
from bouton.files.table import Table, read
from bouton.objectives.target import Target
from bouton.preprocessing.arrays import is_bare_rows, name_columns
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.categories import respellings
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.entities import Entities
from bouton.preprocessing.feature_columns import FeatureColumns
from bouton.preprocessing.held_out import HeldOutRows
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.roles import Roles, find_times
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.target_columns import find_targets, read_targets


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
    table = _read(data, options, reading)
    respelled = [notice for notice in table.notices if notice.template.endswith(RESPELLED)]
    emit(*(notice for notice in table.notices if notice not in respelled))
    holder, names = find_targets(table, None if isinstance(target, Target) else target, labels)
    roles = Roles.of(table, options, names if holder is table else [])
    target, y, kept, target_schema = read_targets(table, holder, names, target, options, roles)
    weights = roles.weights[kept]

    features = FeatureColumns(table, kept, roles, options, reading)
    features.screen(contacts_only=not screen)
    if screen and find_group and not features.entities:
        features.find_entities(target, y)
    features.choose_texts(target, y, weights)
    frame, texts, images = features.frame, features.texts, features.images
    emit(*(notice for notice in respelled if notice.facts["column"] not in (*texts, *images)))
    used = features.chosen(names)
    return LabelledTable(
        source=table.name,
        features=pl.DataFrame([frame[name] for name in used]),
        target=target,
        y=y,
        weights=weights,
        kept=kept,
        schema={name: table.schema[name] for name in used} | target_schema,
        positions=roles.positions,
        markers=ReadOptions.from_json(reading.to_json()),
        excluded=features.excluded,
        groups=features.groups,
        texts=texts,
        image_paths=pl.DataFrame([frame[name] for name in used if name in images]),
        entities=features.entities,
        times=None if options.time is None else find_times(table, options.time, names).filter(kept),
        respellings={
            name: respellings(table.raw[name], table.frame[name])
            for name in used
            if frame[name].dtype == pl.String and name not in images
        },
    )


def _read(data: Any, options: DataOptions, reading: ReadOptions) -> Table:
    """Columns of images stay text, and so do those to ignore, unless one is the time."""
    ignored = [str(name) for name in options.ignore]
    unread = [
        n for n in ignored if options.time is None or not match_names([str(options.time)], [n])
    ]
    return read(data, reading, ignored=unread + list(map(str, options.as_image)), key=options.group)
