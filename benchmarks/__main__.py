"""Usage: ./dev bench [NAME [ARGUMENTS]]. Without a name, the training race.

With --avx2, every library is held to AVX2.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

# These pin OpenBLAS to an old processor where they are set, which would slow the peers.
for setting in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(setting, None)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["training"]
    files = sorted(Path(__file__).parent.glob("*.py"))
    names = [file.stem for file in files if "\ndef main(" in file.read_text()]
    if name not in names:
        sys.exit(f"{__doc__}\nNames: {', '.join(names)}")
    if "--avx2" in arguments:
        arguments.remove("--avx2")
        import_module("benchmarks.avx2").hold_to_avx2()
    import_module(f"benchmarks.{name}").main(arguments)
