"""`Preprocessor`: how a trained model turns the data that it is given into inputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from bouton.core.arrays import Bools, Floats, Floats32, Ints, Ints32
from bouton.core.json_record import JsonRecord
from bouton.export.graph import Output, Value
from bouton.files.table import Table
from bouton.preprocessing.encoders.base import ColumnEncoder


class Inputs(Protocol):
    """inputs[row, input]: an array, or something that makes the rows that are asked of it."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Ints32, /) -> Floats32: ...


Encoded = tuple[Inputs, Floats | None]
"""The inputs and, for a table, the cells[column, row] that they were made from."""


class Transformed(NamedTuple):
    table: Table
    """A row for each row of the inputs: what was given, with the targets if they were asked for."""
    inputs: Inputs
    cells: Floats | None = None

    @property
    def encoded(self) -> Encoded:
        return self.inputs, self.cells


def take_rows(encoded: Encoded, rows: slice | Bools | Ints) -> tuple[Floats32, Floats | None]:
    inputs, cells = encoded
    taken = inputs[rows] if isinstance(rows, slice) else inputs[:][rows]
    return taken, None if cells is None else cells[:, rows]


class OnnxInputs(NamedTuple):
    inputs: Value
    examples: Any
    """The graph's example rows, as `transform` takes them."""
    outputs: Sequence[Output] = ()
    """What the graph says of a row beside its prediction."""
    cells: Value | None = None
    """cells[row, column], for a table."""


class Preprocessor(JsonRecord, ABC):
    model_kind: ClassVar[str]
    """The kind of model file that holds it."""
    unit: ClassVar[str]
    """What one example is called."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of inputs."""

    @property
    def embeddings(self) -> tuple[int, ...]:
        """The lengths of the embeddings that the last inputs are positions in."""
        return ()

    @property
    def encoders(self) -> Sequence[ColumnEncoder]:
        """One for each column that is read. Images have none."""
        return ()

    @property
    def missing_shares(self) -> dict[str, float]:
        """In the rows that it was fitted to, of each column that has an input for that."""
        return {}

    @property
    def plain_width(self) -> int:
        """The number of inputs that feed no embedding."""
        return self.width - len(self.embeddings)

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        """Height, width and channels, if the inputs are pixels."""
        return None

    @property
    def exposure(self) -> int | None:
        """Which of the cells' columns multiplies the predictions."""
        return None

    def input_names(self) -> list[str]:
        """A name for each value that a network's first layer receives. Pixels have none."""
        return []

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """What is read, in words, by its name."""

    @abstractmethod
    def transform(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        labelled: bool = False,
        threads: int | None = None,
    ) -> Transformed:
        """With warnings of what is unlike the training data.

        `options` are the user's keywords. `labelled` data holds the `targets`, or else the option
        `labels` does. Otherwise whatever stands in their place is passed over.
        """

    def transform_batches(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        labelled: bool = False,
        threads: int | None = None,
    ) -> Iterator[Transformed]:
        """As `transform`, but in batches if the data is too large for memory."""
        yield self.transform(data, options, targets, labelled, threads)

    def input_batches(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        threads: int | None = None,
    ) -> Iterator[Encoded]:
        """As `transform_batches`, for a caller that needs no table."""
        for rows in self.transform_batches(data, options, targets, threads=threads):
            yield rows.encoded

    def transform_fast(self, data: Any) -> Encoded | None:
        """The inputs of data that needs neither the reader nor a warning, and otherwise None."""
        return None

    @abstractmethod
    def to_onnx(self) -> OnnxInputs:
        """Start a graph, which takes the data as users have it."""
