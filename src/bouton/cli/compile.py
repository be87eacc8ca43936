"""`bouton compile`."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from bouton.cli import flags
from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.display.terminal import show


def compile(*jobs: str, threads: flags.Threads = None, quiet: flags.Quiet = False) -> None:
    """Compile the kernels now, as for a container image, so that no later run has to.

    The machine code is kept in the user's cache folder, or in BOUTON_CACHE_DIR. It serves this
    version of bouton, on this model of processor.

    Args:
        jobs: Any of tables, images, routes, search and maps. By default, all. Forecasts, tuning
            and dense networks use the kernels of tables, and convolutions those of images.
    """
    from bouton.cli.warm_up import JOBS, warm_up
    from bouton.compute.cache import cache_home, is_writable, processor_name
    from bouton.compute.threads import thread_count

    asked = {one_of("The job", job, JOBS) for job in jobs or JOBS}
    chosen = [job for job in JOBS if job in asked]
    processes = min(thread_count(threads), len(chosen))
    if not is_writable():
        raise InputError(
            f"Cannot write to {cache_home()}. Set BOUTON_CACHE_DIR to a folder that you can "
            "write to."
        )
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        for job, _ in zip(chosen, pool.map(warm_up, chosen), strict=True):
            if not quiet:
                show(f"Compiled for {job}.")
    show(f"The machine code is in {cache_home()}, for the processor {processor_name()}.")
