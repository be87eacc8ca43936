"""`bouton predict`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import polars as pl

from bouton.cli import flags
from bouton.cli.opening import decide_by, open_model
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.core.options import as_keywords
from bouton.display.terminal import as_json, notices
from bouton.files.output import check_table_output, keeps_types, write_batches
from bouton.loading import is_instance


def predict(
    model: str,
    data: flags.Data,
    /,
    *,
    coverage: Annotated[float | None, flags.MAIN] = None,
    cutoff: flags.Cutoff = None,
    costs: flags.Costs = None,
    totals: flags.Switch = False,
    reasons: Annotated[int | None, flags.MAIN] = None,
    of: flags.Of = None,
    background: flags.Background = None,
    effort: flags.Effort = None,
    output: flags.Output = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Predict each row of a table, or each image, with a trained model.

    Writes the table as it came, then `predicted_COL` and a `probability_CLASS` for each class.

    Args:
        model: A file that `bouton train`, `tune`, `forecast` or `map` wrote.
        data: The table's file, a folder of its parts, or - for standard input. Or an image, a
            folder of them or an IDX file.
        coverage: For numbers, add the range that holds this share of true values, such as 0.9.
        totals: For a forecaster, give the totals over the horizon and across series instead.
        reasons: Add this many columns that moved each prediction most, with their contributions.
        output: A .csv, .tsv, .parquet or .jsonl file. By default, CSV goes to standard output.
    """
    check_table_output(output, [model, data, background or data])
    with notices(quiet):
        kinds = ["Forecaster"] if totals else ["Model", "Map", "Forecaster"]
        trained = open_model(model, kinds, "give totals" if totals else "predict a table", threads)
        decide_by(trained, cutoff, costs)
        options = as_keywords(reading) | ({} if coverage is None else {"coverage": coverage})
        why = {"reasons": reasons, "of": of, "background": background, "effort": effort}
        if why := {name: value for name, value in why.items() if value is not None}:
            if not is_instance(trained, "Model"):
                raise InputError(f"--{next(iter(why))} is for a model from bouton train or tune.")
            options |= why
        to_file = output not in (None, "-")
        by_batch = trained.predict_batches if is_instance(trained, "Model", "Map") else None
        if by_batch:  # These pass the input's own columns on.
            options["typed"] = keeps_types(output) if to_file else json
        shape: dict[str, Any] = {"rows": 0}

        def batches() -> Iterator[pl.DataFrame]:
            whole = partial(trained.totals, None) if totals else trained.predict_table
            for batch in by_batch(data, **options) if by_batch else [whole(data, **options)]:
                shape.update(rows=shape["rows"] + batch.height, columns=batch.columns)
                yield batch

        if json and not to_file:
            predictions = [row for batch in batches() for row in batch.to_dicts()]
            print(as_json(shape, predictions=predictions))
            return
        write_batches(batches(), output)
        if json:
            print(as_json(shape, output=output))
        elif to_file:
            notify("Wrote {rows:#row} to {path}.", rows=shape["rows"], path=output)
