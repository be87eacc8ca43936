"""One job, done through one of bouton's interfaces and by what a user would otherwise pick."""

import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple


class Race(NamedTuple):
    """`ours` and `theirs` each do the whole job. They may return a check, which is called after
    the clock has stopped and gives the quality as text: a quicker, worse answer must not hide.
    """

    feature: str
    interface: str
    """Python, estimator or command."""
    size: str
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]


def python(folder, *words):
    """Run a new interpreter in the folder, so that start-up counts. Returns what it printed."""
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def command(folder, *words):
    return python(folder, "-m", "bouton", *words, "--quiet")
