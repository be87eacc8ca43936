"""The `bouton` program. A command's module is imported only when that command runs."""

import errno
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from bouton.core.errors import InputError

COMMANDS = {
    "demo": "Run an example on real data, and leave its files to play with.",
    "train": "Learn to predict a column of a table, or the class of an image.",
    "predict": "Predict each row of a table, or each image, with a trained model.",
    "explain": "Show how much each column adds to a prediction, or takes from it.",
    "evaluate": "Score a trained model on new rows, and show their drift from training.",
    "inspect": "Look inside a model: its layers, one row's trace, its fault tolerance.",
    "export": "Write a model as ONNX, encoding included, for a program in any language.",
    "tune": "Search for better settings than the default's, within a time limit.",
    "optimize": "Find the inputs that give a model's highest, lowest or a wanted prediction.",
    "forecast": "Forecast a column of a log, and show how well that would have worked.",
    "map": "Train a Kohonen self-organising map on a table, to find clusters and outliers.",
    "route": "Find the shortest route that visits each place once.",
    "compile": "Compile the kernels now, as for a container image, so that no later run has to.",
}


def _version() -> str:
    from importlib.metadata import version

    return version("bouton")


app = App(
    name="bouton",
    help="Neural networks for tables, trained fast on the processor you already have.",
    version=_version,
    default_parameter=Parameter(
        negative_iterable=(), json_dict=False, json_list=False, show_default=False
    ),
    suppress_keyboard_interrupt=False,
    result_action="return_none",
)
for _place, (_name, _purpose) in enumerate(COMMANDS.items()):
    app.command(f"bouton.cli.{_name}:{_name}", name=_name, help=_purpose, sort_key=_place)


def run(arguments: Sequence[str]) -> None:
    app(arguments, print_error=False, exit_on_error=False)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 when done, 2 for a wrong input or option, 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        from bouton.display.terminal import tell

        tell(f"Error: {error}", style="red")
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        # Python flushes again at exit. A closed pipe, as in `bouton predict | head`, is no fault.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.ENOSPC:
            print(f"Error: Cannot write the result: {error.strerror}.", file=sys.stderr)
            return 2
    return 0
