"""Places from an edge list: rows of from, to and cost."""

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.checks import require_memory
from bouton.core.errors import InputError, listed
from bouton.core.notices import notify
from bouton.files.inference.labels import label_key
from bouton.files.table import Table
from bouton.routes.distances import Distances
from bouton.routes.io.columns import as_numbers, as_text, costs_in, find_column
from bouton.routes.io.matrices import validate_costs
from bouton.routes.options import ColumnOptions
from bouton.routes.places import Places


def from_table(table: Table, origin: str, destination: str, columns: ColumnOptions) -> Places:
    """The places are numbered as they first appear."""
    columns.refuse_unused(
        f"{table.name} holds from-to rows", "origin", "destination", "cost", "one_way"
    )
    cost = _cost_column(table, (origin, destination), columns.cost)
    costs, count = costs_in(table, cost), table.frame.height
    labels = pl.concat([as_text(table, origin), as_text(table, destination)])
    # Where one of the two columns went through floating point, its place 7 is written 7.0.
    labels = labels.str.replace(r"^(\d+)\.0$", "$1")
    labels = labels.gather(np.arange(2 * count).reshape(2, -1).T.ravel())
    if empty := (labels.fill_null("") == "").arg_true().to_list():
        fault = f"{(origin, destination)[empty[0] % 2]!r} is empty"
        raise InputError(f"{table.name}, {table.row_name(empty[0] // 2)}: {fault}. Name the place.")
    keep_case = any(table.schema[column].keep_case for column in (origin, destination))
    ranks = label_key(labels, keep_case).rank("dense").to_numpy() - 1
    first_seen = np.unique(ranks, return_index=True)[1]
    firsts, seconds = np.argsort(np.argsort(first_seen))[ranks].reshape(-1, 2).T
    first_seen.sort()
    size = len(first_seen)
    require_memory(20 * size**2, f"A matrix of {size:,} places", "Route them by coordinates.")

    if len(negative := np.flatnonzero((costs < 0) & (firsts != seconds))):
        fault = f"{cost!r} is {costs[negative[0]]:g}, and a cost cannot be negative"
        raise InputError(f"{table.name}, {table.row_name(int(negative[0]))}: {fault}. Correct it.")
    matrix = np.full((size, size), np.nan)
    np.fmin.at(matrix, (firsts, seconds), np.nan_to_num(costs, nan=np.inf, posinf=np.inf))
    np.fill_diagonal(matrix, np.nan)
    if len(repeated := np.flatnonzero(costs > matrix[firsts, seconds])):
        template = "{source}: where a link is listed twice, as on {row}, the lower cost counts."
        notify(template, source=table.name, row=table.row_name(int(repeated[0])))
    if not _is_one_way(table.name, matrix, columns.one_way):
        matrix = np.fmin(matrix, matrix.T)
    np.fill_diagonal(matrix, 0)
    if missing := int((~np.isfinite(matrix)).sum()):
        template = "{source} gives no cost for {count:,} of the {total:,} links between its places."
        template += " The route does without those."
        notify(template, source=table.name, count=missing, total=size * (size - 1))
    rows = pl.DataFrame({"place": labels.gather(first_seen)})

    def row_name(place: int) -> str:
        return table.row_name(int(first_seen[place]) // 2)

    return validate_costs(
        Places(Distances.from_matrix(matrix), table.name, rows, "place", row_name, unit=cost)
    )


def _cost_column(table: Table, ends: tuple[str, str], wanted: str | None) -> str:
    if wanted is not None:
        return find_column(table, "cost", wanted)
    others = [column for column in table.frame.columns if column not in ends]
    numbers = [column for column in others if as_numbers(table, column).is_not_null().any()]
    if len(numbers) > 1:
        raise InputError(f"{table.name} has several costs: {listed(numbers)}. Choose with --cost.")
    if not numbers and len(others) != 1:
        raise InputError(f"{table.name} has no column of numbers beside {listed(ends)}. Add costs.")
    return (numbers or others)[0]


def _is_one_way(name: str, matrix: Floats, declared: bool | None) -> bool:
    """A table that mostly lists both directions, or gives them different costs, means just that."""
    if declared is not None:
        return declared
    given = ~np.isnan(matrix)
    both = given & given.T
    one_way = bool((matrix != matrix.T)[both].any() or 2 * both.sum() > given.sum())
    if alone := int(given.sum() - both.sum()):
        meant = "one-way; if not, use --no-one-way" if one_way else "two-way; if not, use --one-way"
        template = "{source} lists {count:#link} in one direction only, taken as {meant}."
        notify(template, source=name, count=alone, meant=meant)
    return one_way
