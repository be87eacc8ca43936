"""`EncodedTable`: a training table's preprocessor, with what it made of the rows."""

from typing import NamedTuple

from bouton.core.arrays import Bools, Floats
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.table import TablePreprocessor


class EncodedTable(NamedTuple):
    preprocessor: TablePreprocessor
    cells: Floats
    dataset: Dataset

    @property
    def encoding(self) -> Encoding:
        return self.preprocessor.encoding

    def with_inputs(self, kept: Bools | None) -> "EncodedTable":
        """With only these inputs and their columns. None keeps all."""
        if kept is None:
            return self
        cells, dataset = self.cells[self.encoding.cells_read(kept)], self.dataset.with_inputs(kept)
        return EncodedTable(self.preprocessor.with_inputs(kept), cells, dataset)
