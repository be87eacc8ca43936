"""The domain of each input column: the values seen in training, narrowed by `fix` and `bound`."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, listed, suggestion
from bouton.core.notices import emit, notify
from bouton.files.inference.names import match_names
from bouton.files.table import read
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.table import TablePreprocessor
from bouton.search import Choice, Integer, Real

# Of a range's width. The search sees rounded numbers, so the printed ones give its prediction.
_DIGITS = 5
_MAX_STEPS = 10**9


@dataclass(frozen=True)
class Domain:
    """A range, or `choices` for labels and for a fixed column. A cell is a value as a number."""

    column: ColumnEncoder
    low: float
    high: float
    choices: tuple[float, ...] = ()

    @property
    def is_free(self) -> bool:
        return len(self.choices) > 1 if self.choices else self.low < self.high

    @cached_property
    def variable(self) -> Choice | Integer | Real:
        """What the search varies. `cells` turns its values into the column's."""
        if self.choices:
            return Choice(self.choices)
        if (step := self.column.resolution) and (
            steps := (self.high - self.low) / step
        ) <= _MAX_STEPS:
            return Integer(0, int(steps))
        return Real(self.low, self.high)

    def cells(self, given: ArrayLike) -> Floats:
        values: Floats = np.asarray(given, float)
        if not isinstance(self.variable, Real):
            return values if self.choices else self.low + self.column.resolution * values
        digits = _DIGITS - math.ceil(math.log10(self.high - self.low))
        rounded, near = np.asarray(values.round(digits)), 10.0**-digits / 2
        rounded[values < self.low + near] = self.low
        rounded[values > self.high - near] = self.high
        return rounded

    def value(self, cell: float) -> Any:
        """A cell as the Python value that `predict` takes."""
        return None if math.isnan(cell) else self.column.to_python(cell)

    def describe(self) -> str:
        if not self.is_free:
            return "fixed"
        if self.choices == training_domain(self.column).choices != ():
            return "any label"
        if self.choices:
            return listed(map(self.value, self.choices), most=3)
        return " to ".join(value_text(self.value(end)) for end in (self.low, self.high))


def value_text(value: Any) -> str:
    """An input in full, so that typing it gives the same prediction."""
    if isinstance(value, float):
        return f"{value:z.15g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "(missing)" if value is None else str(value)


def encode_points(domains: Sequence[Domain], points: Iterable[Any]) -> Floats:
    """cells[column, row], from the search's values for the free columns."""
    free = list(points)
    cells = np.empty((len(domains), np.size(free[0])))
    for row, domain in zip(cells, domains, strict=True):
        row[:] = domain.cells(free.pop(0)) if domain.is_free else (*domain.choices, domain.low)[0]
    return cells


def model_cells(encoding: Encoding, domains: Sequence[Domain], cells: Floats) -> Floats:
    """From the domains' cells, among which may be texts that the model has no level for."""
    texts, cells = {}, cells.copy()
    for index, (domain, column) in enumerate(zip(domains, encoding.columns, strict=True)):
        if not column.is_invertible:
            texts[column.name] = domain.column.inverse_transform(cells[index])
            cells[index] = column.transform(texts[column.name])
    return encoding.with_components(cells, texts)


def decode_rows(domains: Sequence[Domain], cells: Floats) -> Iterator[dict[str, Any]]:
    for row in cells.T.tolist():
        yield {d.column.name: d.value(cell) for d, cell in zip(domains, row, strict=True)}


def domains_of(
    preprocessor: TablePreprocessor,
    fix: Mapping[str, Any] | None,
    bound: Mapping[str, Any] | None,
    unread: Sequence[str] = (),
) -> list[Domain]:
    """To fix or bound a column that feature selection has left `unread` changes nothing."""
    if images := preprocessor.encoding.image_columns:
        raise InputError(
            f"The model reads images in {listed(images)}, among which there is no searching. "
            "Train one that leaves them out with --ignore."
        )
    domains = {column.name: training_domain(column) for column in preprocessor.encoding.columns}
    fixed = _by_column(fix, "--fix", domains, unread)
    bounded = _by_column(bound, "--bound", domains, unread)
    if (exposure := preprocessor.exposure) is not None:
        # More of it always gives more, so unless a user says otherwise the rate is what is sought.
        name = preprocessor.encoding.columns[exposure].name
        fixed = fixed if name in bounded else {name: 1} | fixed
    for name in fixed.keys() & bounded.keys():
        raise InputError(f"{name!r} is both fixed and bounded. Give it one or the other.")
    for name, value in fixed.items():
        domains[name] = _with_choices(preprocessor, domains[name], [value], "--fix")
    for name, limits in bounded.items():
        narrow = _with_labels if domains[name].column.levels else _with_range
        domains[name] = narrow(preprocessor, domains[name], limits)
    return list(domains.values())


def training_domain(column: ColumnEncoder) -> Domain:
    if column.levels:
        levels = column.named_levels or [column.levels.index(None)]
        return Domain(column, 0, 0, tuple(map(float, levels)))
    return Domain(column, column.low, column.high)


def _by_column(
    given: Any, option: str, names: Mapping[str, Domain], unread: Sequence[str]
) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{option[2:]} must be a dict by column, not a {type(given).__name__}.")
    found = match_names(map(str, given), [*names, *unread])
    for name in given:
        if str(name) not in found:
            hint = suggestion(name, names)
            raise InputError(f"The model reads no column {name!r}, which {option} names. {hint}")
    values = {found[str(name)]: value for name, value in given.items()}
    return {name: value for name, value in values.items() if name in names}


def _parse_cell(
    preprocessor: TablePreprocessor, column: ColumnEncoder, value: Any, option: str
) -> float:
    """A value, read as it would be in a table."""
    name = column.name
    try:
        table = read({name: [value]}, preprocessor.markers, {name: preprocessor.schema[name]})
    except InputError:
        pass
    else:
        emit(*table.notices)
        cell = column.transform(table.frame[name]).item()
        may_be_missing = option == "--fix" and column.missing and table.frame[name].null_count()
        if not math.isnan(cell) or may_be_missing:
            return float(cell)
    if column.levels:
        cure = suggestion(value, filter(None, column.levels))
    else:
        cure = f"In training it ran from {training_domain(column).describe()}."
    raise InputError(f"{option} cannot give {name!r} the value {value!r}. {cure}")


def _with_labels(preprocessor: TablePreprocessor, domain: Domain, labels: Any) -> Domain:
    if isinstance(labels, str):
        labels = [labels] if labels in domain.column.levels else labels.split(",")
    labels = list(labels) if isinstance(labels, Iterable) else [labels]
    if not labels:
        raise InputError(f"--bound leaves {domain.column.name!r} no label. Give at least one.")
    return _with_choices(preprocessor, domain, labels, "--bound")


def _with_choices(
    preprocessor: TablePreprocessor, domain: Domain, values: Sequence[Any], option: str
) -> Domain:
    column = domain.column.including(values)
    cells = (_parse_cell(preprocessor, column, value, option) for value in values)
    return replace(domain, column=column, choices=tuple(dict.fromkeys(cells)))


def _with_range(preprocessor: TablePreprocessor, domain: Domain, limits: Any) -> Domain:
    column = domain.column
    ends = limits.split("..") if isinstance(limits, str) else limits
    is_unclear = isinstance(limits, str) and "..." in limits  # 1...5 may end at 5, or at .5.
    if is_unclear or not isinstance(ends, list | tuple | np.ndarray) or len(ends) != 2:
        raise InputError(
            f"--bound needs LOW..HIGH for {column.name!r}, or in Python a pair, not {limits!r}. "
            "It has two dots, and either end may be left out."
        )
    low, high = (
        usual if end in (None, "", open_end) else _parse_cell(preprocessor, column, end, "--bound")
        for end, usual, open_end in zip(
            ends, (domain.low, domain.high), (-math.inf, math.inf), strict=True
        )
    )
    inner = max(low, domain.low), min(high, domain.high)
    if step := column.resolution:
        inner = math.ceil(inner[0] / step) * step, math.floor(inner[1] / step) * step
    if inner[0] > inner[1]:
        raise InputError(
            f"The bounds {limits!r} leave {column.name!r} no value: in training it ran from "
            f"{domain.describe()}{', in whole steps' * bool(step)}. Give the low end first, or "
            "use --fix to go outside."
        )
    if low < domain.low or high > domain.high:
        template = "{name!r} is kept within its range in training, {range}."
        notify(template, name=column.name, range=domain.describe())
    return Domain(column, *inner)
