"""What the benchmarks share: the public data's place, and a way to print results."""

import math
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


def geometric_mean(values):
    values = list(values)
    return math.exp(sum(map(math.log, values)) / len(values))


def peak_megabytes():
    """This process's most resident memory. getrusage would report its parent's, if that is more."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def print_row(*cells, header=False):
    """A line of a Markdown table, ready for the docs."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells))
