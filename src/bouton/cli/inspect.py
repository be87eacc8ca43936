"""`bouton inspect`."""

from importlib import import_module
from typing import Annotated

from cyclopts import Parameter

import bouton
from bouton.cli import flags
from bouton.cli.inspecting.request import DamageFlags, Findings, Request, TraceFlags
from bouton.cli.naming import check_outputs
from bouton.cli.pages import show_page, write_report
from bouton.core.errors import InputError
from bouton.core.options import as_keywords
from bouton.display.terminal import as_json, notices, progress_bar
from bouton.files.atomic import atomic_write

# For each class that can be saved, a module of `inspecting` with `examine(subject, request)`.
_INSPECTORS = {"Network": "network", "Model": "model", "Map": "map", "Forecaster": "forecaster"}


def inspect(
    model: str,
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    member: Annotated[int, flags.MAIN] = 1,
    output: flags.Output = None,
    report: flags.Report = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
    tracing: Annotated[TraceFlags, flags.group("One row's trace", 2)] = TraceFlags(),
    damaging: Annotated[
        DamageFlags, flags.group("Damage (ablation)", 3, negative=())
    ] = DamageFlags(),
    reading: flags.Reading = flags.AS_WRITTEN,
) -> None:
    """Look inside a model: its columns, its layers, one row's trace and its fault tolerance.

    Args:
        model: A file that `bouton train` or `save` wrote.
        data: Rows to score it on, or to take --row from. For a bare network, its inputs and then
            its targets, column by column.
        member: Which of a model's networks to look into. The default is 1.
        output: Also write the findings to this file, as JSON.
    """
    check_outputs([output, report], [model, data])
    with notices(quiet):
        subject = bouton.load(model)
        with progress_bar("Ablating", quiet or not damaging.damage) as progress:
            options = as_keywords(reading)
            request = Request(
                model, data, options, member, tracing, damaging, seed, threads, progress
            )
            findings = _examine(subject, request)
    if report:
        write_report(findings.page, report, quiet)
    if output:
        with atomic_write(output) as stream:
            stream.write(as_json(findings.facts).encode())
    if json:
        print(as_json(findings.facts))
    else:
        show_page(findings.page)


def _examine(subject: object, request: Request) -> Findings:
    for kind in type(subject).__mro__:
        if name := _INSPECTORS.get(kind.__name__):
            inspector = import_module(f"bouton.cli.inspecting.{name}")
            findings: Findings = inspector.examine(subject, request)
            return findings
    kind_name = type(subject).__name__
    raise InputError(f"{request.name} holds a {kind_name}, which only bouton.load can open.")
