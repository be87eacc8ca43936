"""Linear models of features and their cosines. A row gets the same bits in any batch."""

from collections.abc import Sequence

from bouton.compute.elementary import cos
from bouton.compute.jit import kernel, routine
from bouton.compute.memory import load, read, store, write
from bouton.compute.processor import LANES
from bouton.compute.records import Record
from bouton.compute.vector import splat
from bouton.core.arrays import Floats32
from bouton.ensemble.kernels.features import BLOCK, LINE, FeatureMap, feature_count, fill_features


class Basis(Record):
    """Its terms are the features, a cosine for each row of frequencies and its phase, and 1."""

    features: FeatureMap
    frequencies: Floats32
    coefficients: Floats32
    """coefficients[output, term]."""
    outputs: int


class Bases(Record):
    members: Sequence[Basis]


@routine
def _affine(weights: Floats32, first: int, count: int, lines: int, rows: int, out: int) -> None:
    """A line from `count` lines, by the weights from `first` on, with the bias after them."""
    for row in range(0, rows, 4 * LANES):
        a = b = c = d = splat(weights[first + count])  # Four sums, as each waits for its last step.
        for term in range(count):
            at, weight = lines + term * LINE + row, weights[first + term]
            a, b = a + load(at) * weight, b + load(at + LANES) * weight
            c, d = c + load(at + 2 * LANES) * weight, d + load(at + 3 * LANES) * weight
        store(out + row, a)
        store(out + row + LANES, b)
        store(out + row + 2 * LANES, c)
        store(out + row + 3 * LANES, d)


@kernel
def sum_bases(bases: Bases, inputs: int, width: int, rows: int, work: int, logits: int) -> None:
    """logits[member, row, output]. The work space has a line for each term."""
    for member in range(len(bases.members)):
        basis = bases.members[member]
        count, outputs = feature_count(basis.features), basis.outputs
        frequencies, coefficients = basis.frequencies, basis.coefficients
        terms = count + len(frequencies) // (count + 1)
        for start in range(0, rows, BLOCK):
            block = min(BLOCK, rows - start)
            fill_features(basis.features, inputs + start * width, width, block, work)
            sums = work + terms * LINE
            for term in range(count, terms):
                line = work + term * LINE
                _affine(frequencies, (term - count) * (count + 1), count, work, block, line)
                for at in range(line, line + block, LANES):
                    store(at, cos(load(at)))
            for output in range(outputs):
                _affine(coefficients, output * (terms + 1), terms, work, block, sums)
                for row in range(block):
                    write(logits + row * outputs + output, read(sums + row))
            logits += block * outputs
