"""`bouton evaluate`."""

from bouton.cli import flags
from bouton.cli.naming import check_outputs
from bouton.cli.opening import open_model
from bouton.cli.pages import show_section, write_report
from bouton.cli.terminal import as_json, notices
from bouton.files.writing import whole_file


def evaluate(
    model: str,
    data: flags.Data,
    /,
    *,
    labels: flags.Labels = None,
    output: flags.Output = None,
    report: flags.Report = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Score a trained model on rows whose answers are known.

    Args:
        model: A file that `bouton train` wrote.
        data: A table that holds the target too, or - for standard input. Or images: a folder with
            a subfolder for each class, or an IDX file.
        output: Also write the scores to this file, as JSON.
    """
    from bouton.report.models import data_section, evaluation_page

    check_outputs([output, report], [model, data, labels or data])
    beside = {"labels": labels} if labels else {}
    with notices(quiet):
        trained = open_model(model, "score_answers", "be scored on a table", threads)
        answers = trained.answer(data, **beside, **flags.keywords(reading))
    evaluation = trained.score_answers(answers)
    if report:
        write_report(evaluation_page(trained, answers, data), report, quiet)
    if output:
        with whole_file(output) as stream:
            stream.write(as_json(evaluation).encode())
    if json:
        print(as_json(evaluation))
    else:
        show_section(data_section(trained, answers, data))
