"""The way into the `bouton` program, and `python -m bouton`."""

import sys


def start() -> int:
    try:
        from bouton.cli.main import main
    except KeyboardInterrupt:
        return 130
    return main()


if __name__ == "__main__":
    sys.exit(start())
