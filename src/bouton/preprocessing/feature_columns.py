"""Choose a training table's features, and say why each other column is left out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.errors import InputError, listed
from bouton.core.notices import notify
from bouton.files.image_paths import with_image_files
from bouton.files.options import ReadOptions
from bouton.files.table import Table, find_column
from bouton.objectives.head import as_rates
from bouton.objectives.target import Target
from bouton.preprocessing.entities import Entities, find_entities
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.roles import GROUPS, Roles, refuse_second_role
from bouton.preprocessing.screening import (
    IDENTIFIER,
    NO_IMAGES,
    find_image_columns,
    is_wordy,
    may_be_text,
    notify_left_out,
    screen_columns,
)


class FeatureColumns:
    """It starts with every column that has no other role, and each step leaves out some."""

    def __init__(
        self, table: Table, kept: Bools, roles: Roles, options: DataOptions, reading: ReadOptions
    ) -> None:
        self._roles, self._text = roles, options.text
        self._used = [name for name in roles.positions if name != roles.exposure]
        self._wanted = {find_column(table, name, "--keep") for name in options.keep}
        forced = [find_column(table, name, "--as-image") for name in options.as_image]
        refuse_second_role(set(forced) - set(self._used), "names images")
        self.images, self._lost = find_image_columns(table, self._used, forced, reading)
        # Rows that are left out need no image.
        named = [table.frame[name].set(pl.Series(~kept), None) for name in self.images]
        located = replace(table, frame=table.frame.with_columns(named))
        self.frame = with_image_files(located, self.images, reading.image_root).frame.filter(kept)
        self._table = replace(table, frame=self.frame)
        # A column that is both unfit and used awaits its trial as text.
        self._unfit: dict[str, str] = {}
        self.texts: Mapping[str, float] = {}
        self.entities: Entities | None = None
        if roles.group is not None:
            self.entities = Entities.of(self.frame[roles.group], set_folds=True)

    def screen(self, contacts_only: bool) -> None:
        frame, wanted = self.frame, self._wanted
        candidates = [name for name in self._used if name not in wanted and name not in self.images]
        unfit = self._unfit = screen_columns(self._table, candidates, contacts_only)
        unfit |= {name: NO_IMAGES for name in self._lost if name not in wanted}
        unfit |= {name: "empty" for name in self.images if not frame[name].count()}
        reads_text = self._text != "never"
        self._leave_out([n for n in unfit if not (reads_text and is_wordy(frame[n], unfit[n]))])

    def find_entities(self, target: Target, y: Floats) -> None:
        skipped = {*self._roles.targets, self._roles.exposure, *self.images, *self._lost}
        others = pl.DataFrame([column for column in self.frame if column.name not in skipped])
        found = find_entities(others, self._unfit, y, not target.objective.numeric)
        self.entities, identifiers = _choose_entities(list(found), self._used, self._wanted)
        self._used = [name for name in self._used if name not in identifiers]
        self._unfit = dict.fromkeys(identifiers, IDENTIFIER) | self._unfit

    def choose_texts(self, target: Target, y: Floats, weights: Floats) -> None:
        frame, exposure = self.frame, self._roles.exposure
        # No trial of a text is to see a path, which may spell the target.
        features = pl.DataFrame(
            [frame[name].is_null() if name in self.images else frame[name] for name in self._used]
        )
        if tried := [values.name for values in features if may_be_text(values, self._text)]:
            from bouton.preprocessing.text_selection import choose_texts

            exposed = None if exposure is None else frame[exposure].cast(pl.Float64).to_numpy()
            rates = as_rates(target.objective, y, weights, exposed)
            self.texts = choose_texts(
                features, tried, *rates, self.groups, self._text, self._wanted
            )
        self._unfit = {name: why for name, why in self._unfit.items() if name not in self.texts}
        self._leave_out([name for name in self._used if name in self._unfit])

    def _leave_out(self, names: Collection[str]) -> None:
        notify_left_out({name: self._unfit[name] for name in names})
        self._used = [name for name in self._used if name not in names]

    def chosen(self, targets: Sequence[str]) -> list[str]:
        """The features, and then any exposure."""
        if not self._used:
            why = "".join(
                f" {name!r} is {reason}." for name, reason in list(self._unfit.items())[:5]
            )
            if list(self._unfit.values()) == [IDENTIFIER]:
                why += " If it names image files, say so with --as-image."
            raise InputError(
                f"{self._table.name} has no column to learn {listed(targets)} from.{why}"
            )
        used = self._used if (exposure := self._roles.exposure) is None else [*self._used, exposure]
        if clash := set(targets) & set(used):
            raise InputError(
                f"The labels have the name of a column, {listed(clash)}. Use target instead."
            )
        return used

    @property
    def groups(self) -> Ints | None:
        return self.entities.codes if self.entities and self.entities.set_folds else None

    @property
    def excluded(self) -> dict[str, str]:
        left_out = {name: f"left out: {reason}" for name, reason in self._unfit.items()}
        if self.entities and self.entities.set_folds:
            left_out[self.entities.column] = GROUPS
        return self._roles.excluded | left_out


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
