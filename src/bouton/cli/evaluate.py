"""`bouton evaluate`."""

from collections.abc import Sequence
from typing import Annotated, Any

from bouton.cli import flags
from bouton.cli.naming import check_outputs
from bouton.cli.opening import decide_by, open_model
from bouton.cli.pages import show_section, write_report
from bouton.core.errors import InputError
from bouton.core.options import as_keywords
from bouton.display.page import Page, Section
from bouton.display.terminal import as_json, notices
from bouton.files.atomic import atomic_write
from bouton.files.output import check_table_output, write_table
from bouton.loading import is_instance

_Evaluated = tuple[Any, Page, Sequence[Section]]
"""The record, the report and what is printed."""


def evaluate(
    model: str,
    data: flags.Data,
    /,
    *,
    labels: flags.Labels = None,
    cutoff: flags.Cutoff = None,
    costs: flags.Costs = None,
    sample_weight: Annotated[str | None, flags.MAIN] = None,
    output: flags.Output = None,
    by_series: flags.TableFile = None,
    report: flags.Report = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Score a trained model on new rows, and show how far their columns have drifted.

    Args:
        model: A file that `bouton train` or `bouton forecast` wrote.
        data: A table, or - for standard input. Without the target, only its drift is shown. Or
            images: a folder with a subfolder for each class, or an IDX file. Or, for a forecaster,
            a newer log.
        sample_weight: A column that says how much each row counts in the scores.
        output: Also write the findings to this file, as JSON.
        by_series: For a forecaster, also write each series' scores to this table.
    """
    if by_series == "-" and json:
        raise InputError("Only one of --by-series and --json can go to standard output.")
    table = None if by_series == "-" else by_series
    check_outputs([output, report, table], [model, data, labels or data])
    check_table_output(by_series)
    given = {"labels": labels, "sample_weight": sample_weight}
    beside = {name: value for name, value in given.items() if value}
    with notices(quiet):
        kinds = ["Forecaster"] if by_series else ["Model", "Forecaster"]
        trained = open_model(
            model, kinds, f"be scored {'by series' if by_series else 'on a table'}", threads
        )
        decide_by(trained, cutoff, costs)
        evaluator = _evaluate_model if is_instance(trained, "Model") else _evaluate_forecaster
        evaluation, page, sections = evaluator(trained, data, beside | as_keywords(reading))
    if report:
        write_report(page, report, quiet)
    if by_series:
        write_table(evaluation.by_series, by_series)
    findings = evaluation
    if is_instance(trained, "Forecaster"):
        findings = evaluation.to_json() | {"by_series": evaluation.by_series.to_dicts()}
    if output:
        with atomic_write(output) as stream:
            stream.write(as_json(findings).encode())
    if json:
        print(as_json(findings))
    elif by_series != "-":
        for section in sections:
            show_section(section)


def _evaluate_model(model: Any, data: str, options: dict[str, Any]) -> _Evaluated:
    from bouton.model.report.pages import evaluation_page

    evaluation, page = evaluation_page(model, data, **options)
    return evaluation, page, page.sections


def _evaluate_forecaster(forecaster: Any, log: str, options: dict[str, Any]) -> _Evaluated:
    from bouton.forecasting.report import backtest_page

    result = forecaster.evaluate(log, **options)
    page = backtest_page(forecaster.summary.question, result, log)
    return result, page, page.sections
