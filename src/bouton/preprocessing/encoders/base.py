"""`ColumnEncoder`: what training saw of one column, and how its values become inputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import counted
from bouton.core.notices import Notice
from bouton.export.graph import Graph, Value
from bouton.files.schema import ColumnSchema
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.steps import Step

ORDINARY_EXAMPLES = 8
# Values of a kind that training lacked are news if this unlikely, or this share of the rows.
_UNLIKELY, _REAL_SHARE = 1e-4, 0.05


@dataclass(frozen=True)
class EncodingOptions:
    bins: int = 24
    """The segments of a number's piecewise-linear embedding. With 0 it has none."""
    most_one_hot: int = 16
    embeddings_per_category: int = 2
    """With 0, only the labels that have a one-hot are told apart."""
    singular_vectors: int = 16
    """How many components of a text are those of its truncated SVD."""


class TrainingColumn(NamedTuple):
    values: pl.Series
    keep_case: bool = False
    respellings: pl.DataFrame | None = None
    """Of labels: each cell that was not read as it was `written`, once, beside its `label`."""
    is_exposure: bool = False
    as_text: bool = False
    """Whether its n-grams are to be learned from."""
    row_hashes: Callable[[], pl.Series] | None = None
    """Gives hashes that are the same for rows that are copies of each other."""
    embedder: Any = None
    """For a column of images: the `Embedder` whose vectors its values are."""


class OnnxColumn(NamedTuple):
    cells: Value
    examples: pl.Series
    """The example rows, as `predict` takes them."""
    unseen: tuple[Value, list[bool]] | None = None
    """Whether each row has an unknown label: in the graph, and for the examples."""
    components: Value | None = None
    """components[row, component]."""


@dataclass(frozen=True)
class ColumnEncoder(ABC):
    """It turns each value into one number, its cell. Its `Step`s make inputs from the cells.

    A model file stores the same fields for every kind.
    """

    kind: ClassVar[str]
    is_invertible: ClassVar[bool] = True
    """Whether every cell gives its value back. A text's may give only a stand-in name."""
    name: str
    missing: int = 0
    """How many training values were missing."""
    low: float = 0.0
    high: float = 0.0
    levels: tuple[str | None, ...] = ()
    """A category's labels, commonest first. None stands for a missing value."""
    keep_case: bool = False
    zone: str | None = None
    """Dates are read off the clock of this time zone."""
    spellings: tuple[str, ...] = ()
    """The other ways in which training wrote a level or a missing value."""
    whole: bool = False
    """Whether every training cell was a whole number."""
    rows: int = 0
    """How many rows it was trained on, once `with_limits` has been called."""
    matters: bool = True
    """Whether the predictions depend on it enough to warn of its odd values."""
    limits: tuple[float, ...] = ()
    """The least and the most that never draw a warning."""
    outer_limits: tuple[float, ...] = ()
    """Those past which even one value in a large batch does."""

    @classmethod
    @abstractmethod
    def accepts(cls, dtype: pl.DataType) -> bool: ...

    @classmethod
    @abstractmethod
    def fit(cls, column: TrainingColumn, options: EncodingOptions) -> tuple[Self, Floats]:
        """The encoder, and the column's cells."""

    @abstractmethod
    def steps(self, index: int, cells: Floats, options: EncodingOptions) -> Iterator[Step]:
        """From the training cells, for the column at this index."""

    @abstractmethod
    def transform(self, values: pl.Series) -> Floats:
        """The cells, with NaN for what is missing or unknown.

        Here and in `out_of_distribution`, the values may be a `ListSeries`.
        """

    @abstractmethod
    def transform_value(self, value: object) -> float | None:
        """The fast path. None for a value that needs the reader, or a warning."""

    def transform_values(self, values: Iterable[object]) -> Sequence[float] | Floats | None:
        """The fast path for a list or an array."""
        cells: list[Any] = list(map(self.transform_value, values))
        return None if None in cells else cells

    @property
    def component_count(self) -> int:
        """How many further cells a value has, as a text or an image does."""
        return 0

    def components(self, values: Iterable[Any], threads: int = 1) -> Floats:
        """components[component, row], of values that `transform` or the fast path has taken."""
        raise NotImplementedError

    def fit_components(self, values: pl.Series) -> tuple[Self, Floats]:
        """The training values' components, and an encoder that has their `component_quantiles`."""
        raise NotImplementedError

    def component_quantiles(self, levels: Floats) -> Floats:
        """Typical components, for these levels from 0 to 1."""
        raise NotImplementedError

    def identity(self, cells: Floats) -> Floats:
        """From the own cells and any components: a number that is the same for equal values."""
        return np.asarray(cells[0])

    def including(self, values: Iterable[Any]) -> Self:
        """With a cell for each of these, if the model reads values that have none of their own."""
        return self

    @property
    def named_levels(self) -> list[int]:
        """Those whose labels can be shown, and given as a value."""
        return [index for index, level in enumerate(self.levels) if level is not None]

    @abstractmethod
    def inverse_transform(self, cells: Floats) -> pl.Series: ...

    def to_python(self, cell: float) -> Any:
        """A value that has this cell."""
        return self.inverse_transform(np.array([cell], float)).item()

    @property
    def resolution(self) -> float:
        """The distance between neighbouring cells, or 0 if any number is one."""
        return 1.0

    @abstractmethod
    def format(self, cell: float) -> str:
        """As a person would write it."""

    @abstractmethod
    def grid(self, cells: Floats, size: int) -> Floats:
        """At most this many typical cells, as for a partial dependence plot."""

    @abstractmethod
    def quantiles(self, steps: Sequence[Step], levels: Floats) -> Floats:
        """Known cells at these levels from 0 to 1, as far as its steps recall their spread."""

    def out_of_distribution(self, values: pl.Series, cells: Floats) -> Iterator[Notice]:
        """Warnings of values that are unlike any in training."""
        if (
            self.matters
            and not self.missing
            and self._is_news(count := values.null_count(), values)
        ):
            yield self._warning("{count:#missing cell}, where training had none", count=count)

    def _is_news(self, count: int, values: pl.Series) -> bool:
        """Whether so many of these values, of a kind that training lacked, are no fluke."""
        if not (count and self.rows):
            return count > 0
        # If rows are exchangeable, this is about the chance that all of them fell among these.
        chance = (len(values) / (len(values) + self.rows)) ** count
        return chance < _UNLIKELY or count >= _REAL_SHARE * len(values)

    def with_limits(self, cells: Floats, matters: bool) -> Self:
        """With what it needs to warn only of news, given the training cells."""
        # What a constant column does could not be learned.
        return replace(self, rows=len(cells), matters=matters or bool((cells == cells[0]).all()))

    def _warning(self, has: str, **facts: Any) -> Notice:
        facts = {"column": self.name, **facts}
        return Notice("Column {column!r} has " + has + ".", facts, is_warning=True)

    def describe(self, schema: ColumnSchema) -> str:
        if not self.missing:
            return self._describe_values()
        markers = ", ".join(f"{count:,} {marker!r}" for marker, count in schema.markers.items())
        missing = f"{counted(self.missing, 'cell')} missing" + (f" ({markers})" if markers else "")
        return f"{self._describe_values()}; {missing}"

    @abstractmethod
    def _describe_values(self) -> str: ...

    @abstractmethod
    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        """Add the column as an input. Its examples are some ordinary rows, then five edge cases."""

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **{own.name: getattr(self, own.name) for own in fields(self)}}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        own: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
        del own["kind"]
        return cls(**own)


def as_python(value: object) -> object:
    """NumPy's numbers and strings as Python's, and NaN as None."""
    if isinstance(value, np.generic) and value.dtype.kind in "bfiuU":
        value = value.item()
    return None if isinstance(value, float) and value != value else value
