"""`bouton forecast`."""

from dataclasses import replace
from typing import Annotated

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, named_after, save_as, saving_if_interrupted
from bouton.cli.pages import show_page, write_report
from bouton.cli.train import Networks
from bouton.core.options import as_keywords
from bouton.display.terminal import as_json, command_line, notices, progress_bar, show
from bouton.ensemble.options import NetworkOptions
from bouton.files.output import check_table_output, write_table
from bouton.forecasting.options import TimeSeriesOptions

Roles = Annotated[TimeSeriesOptions, flags.group("Time series", 2)]


def forecast(
    log: flags.Data,
    /,
    *,
    target: Annotated[str, flags.MAIN],
    ahead: Annotated[str | None, flags.MAIN] = None,
    above: Annotated[float | None, flags.MAIN] = None,
    within: flags.Switch = False,
    every_step: flags.Switch = False,
    positive: Annotated[str | None, flags.MAIN] = None,
    output: flags.Output = None,
    backtest: Annotated[str | None, flags.GENERAL] = None,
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
        target: The column to forecast: numbers, or a category.
        ahead: The forecast horizon, such as 15m, 1h, 7d or 3mo. By default one step.
        above: Give the chance that the target is above this number, in place of its value.
        within: Ask whether it happens at any time until then, not at that time.
        every_step: Forecast each step up to --ahead.
        positive: Of two classes, the one to ask about. By default 'yes', 'true', 1, or a rare one.
        output: The forecaster's file. By default it is named after LOG, and replaces nothing.
        backtest: Also write each forecast of the backtest to this table.
    """
    output = output or named_after(log, ".bouton")
    check_outputs([output, backtest, report], [log])
    check_table_output(backtest)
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
            seed=seed,
            threads=threads,
            progress=progress,
            **as_keywords(roles, networks, reading),
        )
    output = save_as(output, forecaster.save)
    if backtest:
        write_table(forecaster.backtest, backtest)
    page = forecaster.page()
    if report:
        write_report(page, report, quiet)
    if json:
        rows = [] if (upcoming := forecaster.upcoming) is None else upcoming.to_dicts()
        scores = {"scores": forecaster.scores, "baseline": forecaster.baseline}
        print(as_json(forecaster.summary, **scores, forecast=rows, model=output))
        return
    show_page(replace(page, warnings=()))  # Those went to standard error.
    show()
    show(f"Saved {output}, trained on the whole time series. Next:")
    show("  " + command_line("predict", output, "NEWER.csv"), "cyan")
