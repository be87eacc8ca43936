import itertools
import threading
import time
from collections import Counter

import numpy as np
import pytest

from bouton.compute.random import shuffle
from bouton.compute.threads import run_round_robin


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_every_job_runs_to_its_end(threads):
    done = []
    run_round_robin(
        [map(done.append, itertools.product([job], range(50))) for job in range(5)], threads
    )
    assert sorted(done) == list(itertools.product(range(5), range(50)))


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_jobs_that_hold_the_gil_keep_to_one_thread_and_all_jobs_end(threads):
    def job(seen):
        for _ in range(3):
            seen.append(threading.get_ident())
            time.sleep(0.002)
            yield

    bound, others = [], []
    jobs = [job(others) for _ in range(3)]
    run_round_robin(jobs, threads, gil_bound=[job(bound) for _ in range(4)])
    assert (len(bound), len(set(bound)), len(others)) == (12, 1, 9)


def test_an_error_in_one_job_ends_the_endless_others():
    with pytest.raises(ZeroDivisionError):
        run_round_robin([itertools.count(), itertools.count(), (1 / n for n in (1, 0))], threads=2)


def test_all_orders_are_about_equally_likely():
    orders = Counter()
    for key in range(12_000):
        items = np.arange(4, dtype=np.int32)
        shuffle(items, key)
        orders[tuple(items)] += 1
    assert len(orders) == 24
    assert 400 < min(orders.values()) <= max(orders.values()) < 600
