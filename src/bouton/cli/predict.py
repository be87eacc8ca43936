"""`bouton predict`."""

from typing import Annotated

from cyclopts import Parameter

from bouton.cli import flags
from bouton.cli.opening import open_model
from bouton.cli.terminal import as_json, notices
from bouton.core.errors import counted
from bouton.core.notices import notify
from bouton.files.output import check_table_output, write_table


def predict(
    model: str,
    data: flags.Data,
    /,
    *,
    coverage: Annotated[float | None, Parameter(group=flags.MAIN)] = None,
    output: flags.Output = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Answer each row of a table, or each image, with a trained model.

    Writes the table as it came, then `predicted_COL` and a `probability_CLASS` for each class.

    Args:
        model: A file that `bouton train` wrote.
        data: The table's file, or - for standard input. Or an image, a folder or an IDX file.
        coverage: For numbers, add the range that holds this share of true values, such as 0.9.
        output: A .csv, .tsv, .parquet or .jsonl file. By default, CSV goes to standard output.
    """
    check_table_output(output, [model, data])
    with notices(quiet):
        trained = open_model(model, "predict_table", "answer a table", threads)
        answers = trained.predict_table(
            data, **flags.keywords(reading), **({} if coverage is None else {"coverage": coverage})
        )
        to_file = output not in (None, "-")
        if to_file or not json:
            write_table(answers, output)
        if json:
            result = {"output": output} if to_file else {"predictions": answers.to_dicts()}
            print(as_json({"rows": answers.height, "columns": answers.columns, **result}))
        elif to_file:
            notify(f"Wrote {counted(answers.height, 'row')} to {output}.")
