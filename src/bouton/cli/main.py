"""The `bouton` program. A command's module is imported only when that command runs."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from bouton.core.errors import InputError

COMMANDS = {
    "demo": "Run an example on real data, and leave its files to play with.",
    "train": "Learn to predict a column of a table, or the class of an image.",
    "predict": "Answer each row of a table, or each image, with a trained model.",
    "evaluate": "Score a trained model on rows whose answers are known.",
    "inspect": "Look inside a model: its layers, one row's trace, its fault tolerance.",
    "optimize": "Find the inputs that give a model's highest, lowest or a wanted prediction.",
    "route": "Find the shortest route that visits each place once.",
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
    try:
        run(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        from bouton.cli.terminal import tell

        tell(f"Error: {error}", style="red")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As in `bouton predict ... | head`. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
