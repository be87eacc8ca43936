"""`bouton train`."""

from typing import Annotated

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, named_after, save_as, saving_if_interrupted
from bouton.cli.pages import write_report
from bouton.core.cluster import on_cluster
from bouton.core.options import as_keywords
from bouton.display.terminal import as_json, command_line, notices, progress_bar, show
from bouton.ensemble.options import ClassicOptions, NetworkOptions
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.options import DataOptions

Parts = Annotated[DataOptions, flags.group("Columns and rows", 2)]
Networks = Annotated[NetworkOptions, flags.group("Members", 3)]
Classic = Annotated[ClassicOptions, flags.group("Classic backpropagation", 4, negative=())]
Images = Annotated[ImageOptions, flags.group("Images", 5)]


def train(
    data: flags.Data,
    /,
    *,
    target: Annotated[tuple[str, ...], flags.MAIN] = (),
    labels: flags.Labels = None,
    output: flags.Output = None,
    report: flags.Report = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    checkpoint: Annotated[str | None, flags.GENERAL] = None,
    cluster: flags.Cluster = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    parts: Parts = DataOptions(),
    networks: Networks = NetworkOptions(),
    textbook: Classic = ClassicOptions(),
    images: Images = ImageOptions(),
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Learn to predict a column of a table, or an image's class or number.

    Args:
        data: The table's file, a folder of its parts, or - for standard input. Or images: a folder
            with a subfolder for each class, or an IDX file.
        target: The column to predict. Repeat it for several numbers or several labels.
        output: The model's file. By default it is named after the table, and replaces nothing.
        checkpoint: Save to this file as training goes. The same command later goes on from it.
    """
    from bouton.network.compiling import compile_ahead

    output = output or named_after(data, ".bouton")
    check_outputs([output, report, checkpoint], [data, labels or data, parts.validation or data])
    options = as_keywords(parts, networks, textbook, images, reading)
    options |= {"labels": labels, "checkpoint": checkpoint}
    with (
        saving_if_interrupted(output, "best model"),
        notices(quiet),
        on_cluster(cluster),
        progress_bar("Training", quiet) as progress,
    ):
        compile_ahead(threads)  # Before the imports, which take as long as a small table's reading.
        model = bouton.train(
            data, target or None, seed=seed, threads=threads, progress=progress, **options
        )
    output = save_as(output, model.save)
    if report:
        from bouton.model.report.pages import training_page

        write_report(training_page(model), report, quiet)
    if json:
        print(
            as_json(
                model.summary,
                scores=model.scores,
                baseline=model.baseline,
                classes=model.classes,
                cutoff=model.cutoff,
                costs=model.costs and model.costs._asdict(),
                model=output,
            )
        )
        return
    from bouton.cli.summary import show_summary

    show_summary(model)
    show()
    show(f"Saved {output}. Next:")
    more = "IMAGES" if model.summary.unit == "image" else "ROWS.csv"
    show("  " + command_line("predict", output, f"NEW_{more}", "-o", "answers.csv"), "cyan")
    show("  " + command_line("evaluate", output, f"LABELLED_{more}"), "cyan")
