"""Each feature through each interface, on a small and a large input, beside the usual alternative.

./dev bench features [GROUP ...] [--only WORD ...]

A group is a module of `interfaces`. With --only, a race runs if its feature, interface and size
hold all those words. A time is the best of up to five runs on all cores. Long jobs run only once.
"""

import argparse
import logging
import os
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from time import perf_counter

from benchmarks.common import print_row

_ENOUGH_SECONDS = 1.5


def timed(job):
    times = []
    while len(times) < 5 and sum(times) < _ENOUGH_SECONDS:
        started = perf_counter()
        check = job()
        times.append(perf_counter() - started)
    return min(times), f" ({check()})" if callable(check) else ""


def main(arguments):
    files = sorted(Path(__file__).with_name("interfaces").glob("*.py"))
    groups = [file.stem for file in files if "\ndef races(" in file.read_text()]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("groups", nargs="*", help=", ".join(groups))
    parser.add_argument("--only", nargs="*", default=[])
    asked = parser.parse_args(arguments)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    warnings.simplefilter("ignore")
    logging.disable()
    print_row("Feature", "Interface", "Input", "bouton", "Peer", "Its time", "Ratio", header=True)
    for group in asked.groups or groups:
        with tempfile.TemporaryDirectory() as folder:
            for race in import_module(f"benchmarks.interfaces.{group}").races(Path(folder)):
                if all(word in " ".join(race[:3]) for word in asked.only):
                    (own, own_quality), (peer, peer_quality) = timed(race.ours), timed(race.theirs)
                    ours, theirs = f"{own:.3g} s{own_quality}", f"{peer:.3g} s{peer_quality}"
                    ratio = float(f"{peer / own:.2g}")
                    print_row(*race[:3], ours, race.peer, theirs, f"{ratio:g}")
