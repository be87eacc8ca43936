"""`bouton forecast`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, named_after, save_as, saving_if_interrupted
from bouton.cli.pages import show_page, write_report
from bouton.cli.train import Networks
from bouton.core.errors import InputError
from bouton.core.options import as_keywords
from bouton.display.terminal import as_json, command_line, notices, progress_bar, show
from bouton.ensemble.options import NetworkOptions
from bouton.files.output import check_table_output, is_table_name, write_table
from bouton.forecasting.options import TimeSeriesOptions

Roles = Annotated[TimeSeriesOptions, flags.group("Time series", 2)]


def forecast(
    log: flags.Data,
    /,
    *,
    target: Annotated[tuple[str, ...], flags.MAIN, Parameter(negative=())] = (),
    ahead: Annotated[str | None, flags.MAIN] = None,
    above: Annotated[float | None, flags.MAIN] = None,
    within: flags.Switch = False,
    every_step: flags.Switch = False,
    positive: Annotated[str | None, flags.MAIN] = None,
    windows: Annotated[int | None, flags.MAIN] = None,
    output: flags.Output = None,
    forecast: flags.TableFile = None,
    totals: flags.TableFile = None,
    backtest: flags.TableFile = None,
    by_series: flags.TableFile = None,
    report: flags.Report = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    roles: Roles = TimeSeriesOptions(),
    networks: Networks = NetworkOptions(),
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Forecast a time series, and backtest the forecast.

    Args:
        log: The time series: a table with a timestamp in each row, or - for standard input.
        target: The column to forecast: numbers, or a category. Several are a series each.
        ahead: The forecast horizon, such as 15m, 1h, 7d or 3mo, or a number of steps such as 12.
            By default one step.
        above: Give the chance that the target is above this number, in place of its value.
        within: Ask whether it happens at any time until then, not at that time.
        every_step: Forecast each step up to --ahead.
        positive: Of two classes, the one to ask about. By default 'yes', 'true', 1, or a rare one.
        windows: Backtest on the last so many horizons, and retrain before each. By default one
            model is tested on the last fifth.
        output: The forecaster's file. By default it is named after LOG, and replaces nothing.
            A table's name, such as plan.csv, is taken for --forecast.
        forecast: Also write the forecast to this table, or with - to standard output.
        totals: Also write its totals, over the horizon and across series, to this table.
        backtest: Also write each forecast of the backtest to this table.
        by_series: Also write each series' scores to this table.
    """
    if output and not forecast and (output == "-" or is_table_name(output)):
        output, forecast = None, output
    output = output or named_after(log, ".bouton")
    tables = [forecast, totals, backtest, by_series]
    if tables.count("-") + json > 1:
        raise InputError("Only one table, or --json, can go to standard output.")
    if totals and (above is not None or within):
        raise InputError("--totals adds numbers up, and --above and --within give probabilities.")
    check_outputs([output, report, *(path for path in tables if path != "-")], [log])
    for path in tables:
        check_table_output(path)
    with (
        saving_if_interrupted(output, "forecaster"),
        notices(quiet),
        progress_bar("Training", quiet) as progress,
    ):
        forecaster = bouton.forecast(
            log,
            target,
            ahead,
            above=above,
            within=within,
            every_step=every_step,
            positive=positive,
            windows=windows,
            seed=seed,
            threads=threads,
            progress=progress,
            **as_keywords(roles, networks, reading),
        )
    output = save_as(output, forecaster.save)
    upcoming, page = forecaster.upcoming, forecaster.page()
    if report:
        write_report(page, report, quiet)
    if backtest:
        write_table(forecaster.backtest, backtest)
    if by_series:
        write_table(forecaster.by_series, by_series)
    if upcoming is None and (forecast or totals):
        raise InputError(
            f"Saved {output}, but there is no forecast to write: the --known columns need rows "
            "for the steps ahead. Add those to the log, and run bouton predict on it."
        )
    if forecast and upcoming is not None:
        write_table(upcoming, forecast)
    has_totals = upcoming is not None and forecaster.question.is_regression
    with notices(quiet):
        sums = forecaster.totals() if totals or (json and has_totals) else None
    if totals and sums is not None:
        write_table(sums, totals)
    if json:
        frames = {"forecast": upcoming, "by_series": forecaster.by_series, "totals": sums}
        rows = {name: [] if own is None else own.to_dicts() for name, own in frames.items()}
        scores = {"scores": forecaster.scores, "baseline": forecaster.baseline}
        print(as_json(forecaster.summary, **scores, **rows, model=output))
    if json or "-" in tables:
        return
    show_page(replace(page, warnings=()))  # Those went to standard error.
    show()
    show(f"Saved {output}, trained on the whole time series. Next:")
    show("  " + command_line("predict", output, "NEWER.csv"), "cyan")
