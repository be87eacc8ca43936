"""`bouton demo`."""

from importlib import import_module
from pathlib import Path

from bouton.cli import flags
from bouton.cli.demos.context import DemoContext
from bouton.cli.naming import DefaultName
from bouton.core.checks import one_of
from bouton.display.terminal import notices, show

# Each is a module of `demos` with a function `run_demo(context)`.
DEMOS = ("rain", "xor", "letter-t", "digits", "forecast", "memory", "map", "cities")


def demo(
    name: str = "rain",
    /,
    *,
    output: flags.Output = None,
    seed: flags.Seed = 0,
    threads: flags.Threads = None,
    quiet: flags.Quiet = False,
) -> None:
    """Run an example on real data, and leave its files to play with.

    Args:
        name: Which example: rain, xor, letter-t, digits, forecast, memory, map or cities.
        output: The folder for its files. By default a new one, bouton-demo.
    """
    module = import_module(f"bouton.cli.demos.{one_of('The demo', name, DEMOS).replace('-', '_')}")
    folder = output or DefaultName("bouton-demo").claim(Path.mkdir)
    context = DemoContext(folder, seed, threads, quiet)
    with notices(quiet):
        module.run_demo(context)
    show()
    show(f"The files are in {context.folder}.")
