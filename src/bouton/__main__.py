"""The way into the `bouton` program, and `python -m bouton`."""

import gc
import os
import sys


class _WithoutPandas:
    """No command uses pandas, but scikit-learn imports it wherever it is installed."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The bouton program does not load pandas.", name=name)


def start() -> int:
    # Searching the libraries' objects for garbage, as they load and again at exit, would take a
    # fifth of a short command's time.
    gc.set_threshold(10_000, 100)
    # Idle BLAS threads would spin for a tenth of a second, on cores that have other work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Dask warns unless it finds the same libraries as on its workers.
    if not any(word.startswith("--cluster") for word in sys.argv):
        sys.meta_path.insert(0, _WithoutPandas())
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
