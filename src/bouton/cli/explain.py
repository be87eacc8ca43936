"""`bouton explain`."""

from typing import Annotated, Any

from bouton.cli import flags
from bouton.cli.naming import check_outputs
from bouton.cli.opening import open_model
from bouton.cli.pages import show_page, write_report
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.core.options import as_keywords
from bouton.display.terminal import as_json, notices
from bouton.files.output import check_table_output, write_batches


def explain(
    model: str,
    data: flags.Data,
    /,
    *,
    row: Annotated[int | None, flags.MAIN] = None,
    of: flags.Of = None,
    background: flags.Background = None,
    effort: flags.Effort = None,
    output: flags.Output = None,
    report: flags.Report = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Show how much each column adds to a prediction, or takes from it.

    The contributions are Shapley values. With the base, they sum to the prediction or probability.

    Args:
        model: A file that `bouton train` or `bouton tune` wrote.
        data: The table's file, a folder of its parts, or - for standard input.
        row: Explain this row, counted from 1. By default, a sample of the rows is summed up.
        output: Write the contributions of every row, or of --row, to a .csv, .tsv, .parquet or
            .jsonl file, or with - to standard output.
    """
    from bouton.model.explanation.explainer import Explainer
    from bouton.model.explanation.report import row_page, sample_page
    from bouton.model.explanation.selection import ExplainedSample, explain_row

    inputs, to_file = [model, data, background or data], output not in (None, "-")
    check_table_output(output, inputs)
    check_outputs([output if to_file else None, report], inputs)
    if json and output == "-":
        raise InputError("--json and -o - would both write to standard output. Leave one out.")
    facts: dict[str, Any]
    with notices(quiet):
        trained = open_model(model, ["Model"], "be explained", threads)
        options = {"of": of, "background": background, "effort": effort} | as_keywords(reading)
        explainer = Explainer(trained, options, "low" if row is None and not output else "medium")
        unread = dict.fromkeys(explainer.inputs, 0.0)
        if row is None:
            sample = ExplainedSample(explainer)
            if output:
                frames = (own.frame(explainer.inputs) for own in sample.explain_all(data))
                write_batches(frames, output)
            found, rows = sample.explanation if output else sample.fill(data), sample.rows
            page = sample_page(trained, found, rows)
            sizes = unread | dict(zip(found.written.columns, found.sizes(), strict=True))
            facts = {"sampled": len(found.base), "mean_absolute_contributions": sizes}
        else:
            found, rows = explain_row(explainer, data, row), 1
            if output:
                write_batches([found.frame(explainer.inputs)], output)
            page, base = row_page(trained, found, row), found.base[0]
            amounts = unread | dict(zip(found.written.columns, found.contributions[0], strict=True))
            facts = {"row": row, "of": found.of[0], "base": base, "contributions": amounts}
            facts["prediction"] = base + found.contributions.sum()
        if to_file:
            notify("Wrote {rows:#row} to {path}.", rows=rows, path=output)
    if report:
        write_report(page, report, quiet)
    if json:
        print(as_json(facts, rows=rows, output=output))
    elif output != "-":
        show_page(page)
