"""`bouton tune`."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, interrupted_name, named_after, save_as
from bouton.cli.pages import show_page, write_report
from bouton.cli.train import Parts
from bouton.core.checks import positive
from bouton.core.cluster import on_cluster
from bouton.core.errors import InputError, Interrupted
from bouton.core.options import as_keywords, checked
from bouton.display.terminal import as_json, notices, progress_bar, show, tell
from bouton.ensemble.options import NetworkOptions
from bouton.model.training import holds_images
from bouton.preprocessing.options import DataOptions

if TYPE_CHECKING:
    from bouton.tuning.hyperparameters.result import Tuned


@dataclass(frozen=True)
class _Options(NetworkOptions):
    seconds: Annotated[float | None, flags.MAIN] = checked(None, positive)
    """The time for the search and the final training. The default is 60."""


_Fixed = Annotated[_Options, flags.group("Hyperparameters to fix", 3)]
_NONE_FIXED = _Options()


def tune(
    data: flags.Data,
    /,
    *,
    target: Annotated[tuple[str, ...], flags.MAIN] = (),
    trials: Annotated[int | None, flags.MAIN] = None,
    output: flags.Output = None,
    report: flags.Report = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    cluster: flags.Cluster = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    parts: Parts = DataOptions(),
    networks: _Fixed = _NONE_FIXED,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Search for better hyperparameters than the default, within a time limit.

    Saves the best model, and prints the `train` command that repeats it.

    Args:
        data: The table's file, or - for standard input.
        target: The column to predict. Repeat it for several numbers or several labels.
        trials: The most configurations to try. Without --seconds, a seed then repeats the search.
        output: The model's file. By default it is named after the table, and replaces nothing.
    """
    if holds_images(data):
        raise InputError(f"tune takes a table, and {data} holds images. Use train.")
    output = output or named_after(data, ".bouton")
    check_outputs([output, report], [data])
    options = as_keywords(parts, networks, reading) | {"seed": seed, "threads": threads}
    try:
        with notices(quiet), on_cluster(cluster), progress_bar("Tuning", quiet) as progress:
            tuned = bouton.tune(data, target or None, trials=trials, progress=progress, **options)
    except Interrupted as interruption:
        tell("Interrupted. These are the trials so far, and the model is the default one.")
        _write_results(interruption.result, interrupted_name(output), None, json, quiet)
        raise
    _write_results(tuned, output, report, json, quiet)


def _write_results(
    tuned: "Tuned", output: str, report: str | None, json: bool, quiet: bool
) -> None:
    output = save_as(output, tuned.model.save)
    page = tuned.page()
    if report:
        write_report(page, report, quiet)
    if json:
        record = vars(tuned) | {
            "model": output,
            "default": asdict(tuned.default),
            "trials": list(map(asdict, tuned.trials)),
            "warnings": page.warnings,
        }
        print(as_json(record, scores=tuned.scores, baseline=tuned.model.baseline))
        return
    # The command stays on one line, to be copied.
    show_page(replace(page, sections=page.sections[:-1], warnings=()))
    show()
    show(f"Saved {output}. To train it again:")
    show(f"  {tuned.command}", "cyan")
