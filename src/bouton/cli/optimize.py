"""`bouton optimize`."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, interrupted_output, save_as
from bouton.cli.pages import show_page, write_report
from bouton.core.errors import InputError, Interrupted
from bouton.core.notices import notify
from bouton.display.terminal import as_json, notices, progress_bar, tell
from bouton.files.output import check_table_output, write_table

if TYPE_CHECKING:
    from bouton.tuning.inputs.result import Optimum

_SEARCH = Parameter(group=Group("Where to search", sort_key=0.5))


def optimize(
    model: str,
    /,
    *,
    maximize: flags.Switch = False,
    minimize: flags.Switch = False,
    wanted: Annotated[float | None, flags.MAIN] = None,
    of: Annotated[str | None, flags.MAIN] = None,
    fix: Annotated[tuple[str, ...], _SEARCH] = (),
    bound: Annotated[tuple[str, ...], _SEARCH] = (),
    caution: Annotated[float, _SEARCH] = 0.0,
    evaluations: Annotated[int | None, _SEARCH] = None,
    output: flags.Output = None,
    report: flags.Report = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Find the inputs that give a model's highest, lowest or a wanted prediction.

    Each column stays within the range or the categories seen in training.

    Args:
        model: A file that `bouton train` wrote.
        maximize: Seek the highest prediction.
        minimize: Seek the lowest prediction.
        wanted: Seek this number, or this probability.
        of: The class or the target that is meant, where the model has several.
        fix: COL=VALUE, to fix a column. May be repeated.
        bound: COL=LOW..HIGH, with either end optional, or COL=LABEL,LABEL. May be repeated.
        caution: Count this many of the members' standard deviations against a prediction.
        evaluations: The most rows to try. By default about 12,000.
        output: Write the inputs as a table of one row, which `bouton predict` takes.
    """
    check_table_output(output, [model])
    check_outputs([None if output == "-" else output, report], [model])
    trained = bouton.load(model)
    columns = trained.summary.columns if isinstance(trained, bouton.Model) else {}
    try:
        with notices(quiet), progress_bar("Searching", quiet) as progress:
            optimum = bouton.optimize(
                trained,
                maximize=maximize,
                minimize=minimize,
                wanted=wanted,
                of=of,
                fix=_parse_assignments(fix, "--fix", columns),
                bound=_parse_assignments(bound, "--bound", columns),
                caution=caution,
                evaluations=evaluations,
                seed=seed,
                threads=threads,
                progress=progress,
            )
    except Interrupted as interruption:
        tell("Interrupted. These are the best inputs so far.")
        _write_results(
            interruption.result, interrupted_output(output), interrupted_output(report), json, quiet
        )
        raise
    _write_results(optimum, output, report, json, quiet)


def _parse_assignments(
    assignments: tuple[str, ...], flag: str, columns: dict[str, str]
) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        # A column's name may hold an equals sign, as may a label.
        named = [name for name in columns if assignment.startswith(f"{name}=")]
        name = max(named, key=len, default=assignment.partition("=")[0])
        if name == assignment:
            raise InputError(
                f"{flag} takes COL=VALUE, with no space around '=', not {assignment!r}."
            )
        if name in values:
            raise InputError(f"{flag} names {name!r} twice. Give each column once.")
        values[name] = assignment[len(name) + 1 :]
    return values


def _write_results(
    optimum: "Optimum", output: str | None, report: str | None, json: bool, quiet: bool
) -> None:
    page = optimum.page()
    if report:
        save_as(report, lambda name: write_report(page, name, quiet))
    if output:
        output = save_as(output, lambda name: write_table(optimum.table, name))
        if output == "-":
            return
        with notices(quiet):
            notify("Wrote the inputs to {path}.", path=output)
    if json:
        record = {field.name: getattr(optimum, field.name) for field in fields(optimum)}
        record["profiles"] = {name: vars(own) for name, own in optimum.profiles.items()}
        search = record.pop("search")
        del record["notices"]
        record["warnings"] = optimum.warnings
        print(as_json(record, evaluations=search.evaluations, seconds=search.seconds))
    else:
        show_page(replace(page, warnings=()))
