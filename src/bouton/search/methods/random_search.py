"""Random search: the baseline that any other method has to beat."""

from typing import NoReturn

from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun


def random_search(run: SearchRun, options: SearchOptions) -> NoReturn:
    count = options.population or max(100, run.workers)
    while True:
        attempt = Attempt(run)
        while not attempt.is_stalled:
            run.evaluate(run.space.sample(count, run.generator))
