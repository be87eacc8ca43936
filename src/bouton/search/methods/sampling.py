"""Random search: the baseline that any other method has to beat."""

from typing import NoReturn

from bouton.search.options import Options
from bouton.search.run import Round, Run


def sample_at_random(run: Run, options: Options) -> NoReturn:
    count = options.population or max(100, run.workers)
    while True:
        attempt = Round(run)
        while not attempt.stale:
            run.evaluate(run.space.sample(count, run.generator))
