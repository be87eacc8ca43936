"""`bouton export`."""

from typing import Annotated, Any

import bouton
from bouton.cli import flags
from bouton.cli.naming import check_outputs, claimed, named_after
from bouton.core.errors import InputError, counted
from bouton.core.notices import warn
from bouton.display.terminal import as_json, notices, show, show_table
from bouton.export.writing import CONTRACT_SUFFIX, Exported

_MOST_SHOWN = 30


def export(
    model: str,
    /,
    *,
    coverage: Annotated[float | None, flags.MAIN] = None,
    output: flags.Output = None,
    json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Write a model as ONNX, encoding included, for a program in any language.

    A contract goes beside it, as JSON: the inputs, the outputs and example rows. Nothing is written
    unless ONNX Runtime predicts those rows as the model does.

    Args:
        model: A file that `bouton train` wrote, or a saved network.
        coverage: For numbers, the share of true values that the range holds. The default is 0.9.
        output: The ONNX file. By default it is named after the model.
    """
    output = output or named_after(model, ".onnx", sidecar=CONTRACT_SUFFIX)
    check_outputs([output, output + CONTRACT_SUFFIX], [model])
    with notices(quiet), claimed(output) as name:
        exported = _export(bouton.load(model), name, coverage)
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
    show(f"ONNX Runtime predicts {counted(exported.examples, 'example')} as the model does.")
    show(f"Wrote {exported.output}, and its contract to {exported.contract}.")


def _export(model: object, output: str, coverage: float | None) -> Exported:
    if isinstance(model, bouton.Model):
        return model.to_onnx(output, coverage)
    if not isinstance(model, bouton.Network):
        raise InputError(
            f"A {type(model).__name__} cannot be exported. ONNX files are written for networks, "
            "and for the models of tables and images that bouton train makes."
        )
    if coverage is not None:
        raise InputError("A network has no ranges. Leave out --coverage.")
    return model.to_onnx(output)


def _line(port: dict[str, Any]) -> tuple[str, str, str]:
    return port["name"], f"{port['type']}[{', '.join(map(str, port['shape']))}]", port["meaning"]
