"""The way into a model of tables: an input for each column, then the encoding."""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bouton.export.clocks import offsets, on_the_clock, whole_milliseconds
from bouton.export.examples import as_series, example_labels, example_numbers
from bouton.export.graph import Graph, Value, count_in_rows, side_by_side
from bouton.export.steps import encoded
from bouton.export.vocabulary import known_spellings, numeric_marks
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.steps import Step
from bouton.preprocessing.table import TablePreprocessor

# Codes beside the indices of the levels.
_MISSING, _UNSEEN = -1, -2
_MEANINGS = {
    "number": "A number",
    "boolean": "1 for true, 0 for false",
    "time": "Seconds since midnight",
    "date": "Seconds since 1970, with the date and time as written taken for UTC",
}


class TableEntry(NamedTuple):
    inputs: Value
    """The networks' inputs[row, step]."""
    examples: pl.DataFrame
    unseen: Value
    unseen_examples: np.ndarray


def table_entry(intake: TablePreprocessor) -> TableEntry:
    columns, rng = intake.encoding.columns, np.random.default_rng(0)
    graph, own_steps = Graph([column.name for column in columns]), [list[Step]() for _ in columns]
    for step in intake.encoding.steps:
        own_steps[step.column].append(step)
    cells, unseen, unseen_examples = [], [], []
    for column, steps in zip(columns, own_steps, strict=True):
        if column.kind == "category":
            known = known_spellings(intake, column)
            codes = _codes(graph, column, known, rng)
            cells.append(codes.astype(np.float64).unless(codes < 0, np.nan))
            unseen.append(codes.holds("Equal", _UNSEEN))
            unseen_examples.append([label not in known for label in graph.inputs[-1].examples])
        else:
            cells.append(_numbers(graph, intake, column, steps, rng))
    examples = pl.DataFrame(
        {c.name: as_series(c, port.examples) for c, port in zip(columns, graph.inputs, strict=True)}
    )
    # Without a column of labels, the flag still needs a value a row: nothing is below itself.
    flags = side_by_side(unseen or [cells[0] < cells[0]])
    table = side_by_side(cells)
    return TableEntry(
        encoded(table.unless(table.holds("IsInf"), np.nan), intake.encoding.steps),
        examples,
        count_in_rows(flags) > 0,
        np.reshape(unseen_examples, (-1, examples.height)).sum(axis=0) > 0,
    )


def _codes(
    graph: Graph, column: Column, known: dict[str, int | None], rng: np.random.Generator
) -> Value:
    meanings = {text: None if i is None else column.levels[i] for text, i in known.items()}
    labels = graph.input(
        column.name,
        example_labels(column, known, rng),
        meaning='A label, spelled as in training; "" if missing',
        levels=[level for level in column.levels if level is not None],
        other_spellings={text: to for text, to in meanings.items() if to not in (text, None)},
        missing=[text for text, to in meanings.items() if to is None],
        missing_in_training=column.missing,
    )
    return graph.node(
        "LabelEncoder",
        [labels],
        np.int64,
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=[_MISSING if index is None else index for index in known.values()],
        default_int64=_UNSEEN,
    )


def _numbers(
    graph: Graph,
    intake: TablePreprocessor,
    column: Column,
    steps: list[Step],
    rng: np.random.Generator,
) -> Value:
    marks, meaning = numeric_marks(intake, column), _MEANINGS[column.kind]
    ends = np.array([column.low, column.high])
    facts: dict[str, Any] = {}
    if column.zone:
        meaning, ends = "Seconds since 1970 in UTC", ends - offsets(column, ends)
        facts["time_zone"] = column.zone
    if intake.readings[column.name].percent:
        meaning = "A share: 12% is 0.12"
    if stand_ins := [[mark, value] for mark, value in marks.items() if not math.isnan(value)]:
        facts["read_as"] = stand_ins
    cells = given = graph.input(
        column.name,
        example_numbers(column, steps, marks, rng),
        meaning=f"{meaning}; NaN if missing",
        range=ends.tolist(),
        missing=[None, *(mark for mark, value in marks.items() if math.isnan(value))],
        missing_in_training=column.missing,
        **facts,
    )
    for mark, value in marks.items():
        cells = cells.unless(given.holds("Equal", mark), value)
    if column.kind == "date":
        cells = whole_milliseconds(cells)
    return on_the_clock(cells, column) if column.zone else cells
