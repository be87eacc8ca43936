"""`bouton map`."""

from pathlib import Path
from typing import Annotated

from bouton.cli import flags
from bouton.cli.naming import check_outputs, named_after, save_as, saving_if_interrupted
from bouton.cli.pages import show_page, write_report
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.display.animation import animation_suffix
from bouton.display.terminal import as_json, command_line, notices, progress_bar, show
from bouton.files.output import check_table_output, keeps_types, write_table
from bouton.maps.fitting import fit_map, read_map_data
from bouton.maps.options import MapOptions
from bouton.maps.report import map_json, map_page, outlier_section

Columns = Annotated[tuple[str, ...], flags.MAIN]
Options = Annotated[MapOptions, flags.group("The map", 2, negative=())]
_DEFAULTS = MapOptions()


def map(
    data: flags.Data,
    /,
    *,
    label: Annotated[str | None, flags.MAIN] = None,
    ignore: Columns = (),
    keep: Columns = (),
    answers: Annotated[str | None, flags.MAIN] = None,
    output: flags.Output = None,
    report: flags.Report = None,
    animate: flags.Animate = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    options: Options = _DEFAULTS,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Train a Kohonen self-organising map on a table, to find clusters and outliers.

    Args:
        data: The table's file, a folder of its parts, or - for standard input.
        label: A column to colour the map by. The map is not trained on it.
        ignore: A column to leave out. May be repeated.
        keep: A column to use though it looks like an identifier. May be repeated.
        answers: Also write the table to this file, with each row's best-matching unit (`cell`),
            cluster and unusualness, and its missing values filled.
        output: The map's file, for `bouton predict`. By default it is named after the table, and
            replaces nothing.
    """
    if output and Path(output).suffix.lower() in (
        ".csv",
        ".tsv",
        ".parquet",
        ".html",
        ".png",
        ".gif",
    ):
        raise InputError(
            f"-o names the map's own file, such as map.bouton, and not {output}. For the rows' "
            "clusters use --answers, and for plots --report or --animate."
        )
    if answers == "-":
        raise InputError("--answers needs a file. `bouton predict` writes to standard output.")
    output = output or named_after(data, ".bouton")
    check_outputs([output, report, answers, animate], [data])
    check_table_output(answers)
    if animate:
        animation_suffix(animate)
    with notices(quiet):
        training = read_map_data(data, reading, label, ignore, keep)
        with saving_if_interrupted(output, "map"), progress_bar("Mapping", quiet) as progress:
            som, matches = fit_map(training, options, seed, threads, progress, record=bool(animate))
        output = save_as(output, som.save)
        if answers:
            write_table(som.prediction_table(training.rows, matches, keeps_types(answers)), answers)
            notify("Wrote {count:#row} to {path}.", count=len(matches.bmus), path=answers)
        if animate:
            som.animate(animate)
            notify("Wrote the animation to {path}.", path=animate)
    placements = som.placements(training.rows, matches)
    page = map_page(som, outlier_section(som, training.rows, placements))
    if report:
        write_report(page, report, quiet)
    if json:
        print(as_json(map_json(som), model=output))
        return
    show_page(page)
    show()
    show(f"Saved {output}. Next:")
    show("  " + command_line("predict", output, "ROWS.csv", "-o", "answers.csv"), "cyan")
    if not report:
        show("  " + command_line("inspect", output, "--report", "map.html"), "cyan")
