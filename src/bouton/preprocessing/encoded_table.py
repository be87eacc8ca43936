"""`EncodedTable`: a training table's encoding, with what it made of the rows."""

from typing import NamedTuple

from bouton.core.arrays import Bools, Floats
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding


class EncodedTable(NamedTuple):
    encoding: Encoding
    cells: Floats
    dataset: Dataset

    def with_inputs(self, kept: Bools | None) -> "EncodedTable":
        """With only these inputs and their columns. None keeps all."""
        if kept is None:
            return self
        cells, dataset = self.cells[self.encoding.cells_read(kept)], self.dataset.with_inputs(kept)
        return EncodedTable(self.encoding.with_inputs(kept), cells, dataset)
