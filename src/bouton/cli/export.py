"""`bouton export`."""

from typing import Annotated, Any

from cyclopts import Parameter

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, named_after
from bouton.core.errors import counted
from bouton.core.notices import warn
from bouton.display.terminal import as_json, notices, show, show_table
from bouton.export import to_onnx
from bouton.export.records import contract_path

_MOST_SHOWN = 30


def export(
    model: str,
    /,
    *,
    coverage: Annotated[float | None, Parameter(group=flags.MAIN)] = None,
    output: flags.Output = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Write a model as ONNX, encoding included, for a program in any language.

    A contract goes beside it, as JSON: the inputs, the outputs and example rows. Nothing is written
    unless ONNX Runtime answers those rows as the model does.

    Args:
        model: A file that `bouton train` wrote, or a saved network.
        coverage: For numbers, the share of true values that the range holds. The default is 0.9.
        output: The ONNX file. By default it is named after the model.
    """
    output = output or named_after(model, ".onnx")
    check_outputs([output, contract_path(output)], [model])
    with notices(quiet):
        exported = to_onnx(bouton.load(model), output, coverage)
        for warning in exported.warnings:
            warn(warning)
    if json:
        print(as_json(exported))
        return
    for title, ports in ("Input", exported.inputs), ("Output", exported.outputs):
        show_table([title, "Type", "Meaning"], map(_line, ports[:_MOST_SHOWN]))
        if len(ports) > _MOST_SHOWN:
            show(f"  and {len(ports) - _MOST_SHOWN:,} more")
        show()
    show(f"ONNX Runtime answers {counted(exported.examples, 'example')} as the model does.")
    show(f"Wrote {exported.output}, and its contract to {exported.contract}.")


def _line(port: dict[str, Any]) -> tuple[str, str, str]:
    return port["name"], f"{port['type']}[{', '.join(map(str, port['shape']))}]", port["meaning"]
