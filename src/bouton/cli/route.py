"""`bouton route`."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, interrupted_output, save_as
from bouton.core.errors import Interrupted, counted
from bouton.core.options import as_keywords
from bouton.display.animation import animation_suffix
from bouton.display.terminal import as_json, notices, progress_bar, show, show_table, tell
from bouton.routes.options import ColumnOptions, MethodOptions

if TYPE_CHECKING:
    from bouton.routes.result import Route

_LIMITS = Parameter(group=Group("When to stop", sort_key=2))
Named = Annotated[ColumnOptions, flags.group("Columns", 3)]
Classic = Annotated[MethodOptions, flags.group("Classic methods", 4)]
_MAX_SHOWN = 60


def route(
    places: flags.Data,
    /,
    *,
    start: Annotated[str | None, flags.MAIN] = None,
    end: Annotated[str | None, flags.MAIN] = None,
    open: flags.Switch = False,
    required: Annotated[tuple[tuple[str, str], ...], flags.MAIN] = (),
    method: Annotated[str, flags.MAIN] = "auto",
    seconds: Annotated[float | None, _LIMITS] = None,
    iterations: Annotated[int | None, _LIMITS] = None,
    stop_cost: Annotated[float | None, _LIMITS] = None,
    patience: Annotated[int | None, _LIMITS] = None,
    output: flags.Output = None,
    report: flags.Report = None,
    animate: flags.Animate = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    columns: Named = ColumnOptions(),
    settings: Classic = MethodOptions(),
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Find the shortest route that visits each place once: the travelling salesman problem.

    Args:
        places: A table of coordinates, a square matrix, from-to-cost rows, or a TSPLIB file.
        start: Where to start, by name or by row from 0. A round trip starts at the first row.
        end: Where to end. This makes the route an open path.
        open: Do not come back to the start.
        required: Two places that must follow each other. May be repeated.
        method: auto, nearest, climb, anneal, genetic or swarm.
        seconds: The most time to take. Without a limit, the search stops by itself.
        iterations: The most kicks, matings or tours to try. With a seed, the run repeats exactly.
        stop_cost: A length that is short enough.
        patience: How many iterations may pass without a shorter route.
        output: Write the route: .csv or another table, .geojson, .gpx, .tour, .png, .svg or .pdf.
    """
    from bouton.routes.io.writing import check_route_output

    check_route_output(output, [places])
    check_outputs([None if output == "-" else output, report, animate], [places])
    if animate:
        animation_suffix(animate)
    try:
        with notices(quiet), progress_bar("Searching", quiet) as progress:
            found = bouton.route(
                places,
                method,
                start=start,
                end=end,
                open=open,
                required=required,
                seconds=seconds,
                iterations=iterations,
                stop_cost=stop_cost,
                patience=patience,
                seed=seed,
                threads=threads,
                progress=progress,
                record=bool(animate),
                on_read=lambda read: check_route_output(output, places=read),
                **as_keywords(columns, settings, reading),
            )
    except Interrupted as interruption:
        tell("Interrupted. This is the best route so far.")
        _deliver(interruption.result, json, *map(interrupted_output, (output, report, animate)))
        raise
    _deliver(found, json, output, report, animate)


def _deliver(
    found: "Route", json: bool, output: str | None, report: str | None, animate: str | None
) -> None:
    # The report comes first, since the output may be a pipe that closes.
    report = report and save_as(report, found.report)
    try:
        output = output and save_as(output, found.save)
    finally:  # This takes seconds, in which Ctrl-C must not cost the route.
        animate = animate and save_as(animate, found.animate)
    if output == "-":
        tell(f"{found.in_units(found.length)}, {found.verdict}.")
    elif json:
        print(as_json(_record(found)))
    else:
        _show(found, [path for path in (output, report, animate) if path], with_stops=not output)


def _record(found: "Route") -> dict[str, Any]:
    names = ["length", "bound", "optimal", "verdict", "round_trip", "method", "stopped_by"]
    names += ["iterations", "seconds", "order", "names", "legs"]
    return {name: getattr(found, name) for name in names} | {"unit": found.places.unit}


def _show(found: "Route", written: list[str], with_stops: bool) -> None:
    from bouton.routes.result import STOP_HEADER

    show(f"{found.description}:")
    show(f"{found.in_units(found.length)}, {found.verdict}.", "bold")
    if found.caveat:
        show(found.caveat)
    if with_stops:
        rows, rest = found.stops(_MAX_SHOWN)
        show()
        show_table(STOP_HEADER, rows, "rlrr")
        if rest:
            show(f"  ... and {counted(rest, 'more stop')}. Write them all with -o route.csv.")
    if written:
        show(f"Saved {' and '.join(written)}.")
