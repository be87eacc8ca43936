"""The way into the `bouton` program, and `python -m bouton`."""

import gc
import sys


def start() -> int:
    # Searching the libraries' objects for garbage, as they load and again at exit, would take a
    # fifth of a short command's time.
    gc.set_threshold(10_000)
    try:
        from bouton.cli.main import main
        from bouton.cli.redirection import portable

        sys.stdout, sys.stderr = portable(sys.stdout), portable(sys.stderr)
        return main()
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(start())
