"""Features from inputs. Each feature's values lie side by side, so a vector's lanes are rows."""

from bouton.compute.jit import inline, kernel, routine
from bouton.compute.memory import load, read, row_stride, store, write
from bouton.compute.processor import LANES
from bouton.compute.records import Record
from bouton.compute.vector import sqrt
from bouton.core.arrays import Floats32, Ints32
from bouton.preprocessing.kernels.encode import SOFT_LIMIT

# The columns of a row of `sources`.
INPUT, ONE_HOTS, TABLE_START, TABLE_LENGTH, UNCLIPS = range(SOURCE_SIZE := 5)
# The smooth clipping of a number is undone up to this share of its limit: some 6 quartile ranges.
MOST_SOFT = 0.9
# Rows that are predicted together, and the length of a line of work space, which holds one value
# for each of them.
BLOCK = 256
LINE = row_stride(BLOCK)


class FeatureMap(Record):
    sources: Ints32
    table: Floats32


@inline
def feature_count(features: FeatureMap) -> int:
    return len(features.sources) // SOURCE_SIZE


@inline
def _level(at: int, one_hots: int) -> int:
    level = 0 if one_hots else int(read(at))
    for number in range(one_hots):
        level += (number + 1) * (read(at + number) > 0)
    return level


@routine
def fill_features(features: FeatureMap, inputs: int, width: int, rows: int, out: int) -> None:
    """out[feature, row], in lines, from a block of inputs[row, input]."""
    sources, table = features.sources, features.table
    for source in range(0, len(sources), SOURCE_SIZE):
        first, length = inputs + sources[source + INPUT], sources[source + TABLE_LENGTH]
        if length:
            start, one_hots = sources[source + TABLE_START], sources[source + ONE_HOTS]
            for row in range(rows):
                level = _level(first + row * width, one_hots)
                write(out + row, table[start + min(max(level, 0), length - 1)])
        else:
            for row in range(rows):
                write(out + row, read(first + row * width))
        for at in range(out, out + rows * (sources[source + UNCLIPS] > 0), LANES):
            soft = min(max(load(at) / SOFT_LIMIT, -MOST_SOFT), MOST_SOFT)
            store(at, SOFT_LIMIT * soft / sqrt(1.0 - soft * soft))
        out += LINE


@kernel
def take_features(
    features: FeatureMap, inputs: int, width: int, rows: int, work: int, out: int
) -> None:
    """out[row, feature]. The work space has a line for each feature."""
    count = feature_count(features)
    for start in range(0, rows, BLOCK):
        block = min(BLOCK, rows - start)
        fill_features(features, inputs + start * width, width, block, work)
        for row in range(block):
            for feature in range(count):
                write(out + (start + row) * count + feature, read(work + feature * LINE + row))
