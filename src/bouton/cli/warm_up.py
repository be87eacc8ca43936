"""Toy jobs that between them call every kernel, with the types of a real job."""

from typing import Any

import numpy as np

import bouton
from bouton.compute.ahead import kernels_in
from bouton.compute.processor import HAS_INT16
from bouton.compute.records import precompile
from bouton.core.notices import NoticeCollector
from bouton.search import Integer, State


def _tables() -> None:
    x = np.random.default_rng(0).random(200)
    table = {
        "number": x,
        "category": [f"kind {row % 20}" for row in range(len(x))],
        "text": [f"a remark on the size {size:.2f} of this row" for size in x],
        "target": np.sin(9 * x),
    }
    model = bouton.train(table, "target", text="always", effort="low", epochs=1, threads=1)
    model.predict(table)
    if HAS_INT16:  # Only a large job would call these.
        precompile(*kernels_in("bouton.network.kernels"))


def _images() -> None:
    images = np.random.default_rng(0).random((40, 16, 16))
    options: dict[str, Any] = {"pretrained": "none", "epochs": 1, "members": 1, "mirror": False}
    bouton.train(images, labels=["a", "b"] * 20, threads=1, **options).predict(images)


def _routes() -> None:
    precompile(*kernels_in("bouton.routes.kernels"))


def _search() -> None:
    for method in "anneal", "genetic", "swarm", "cma":
        bouton.minimize(sum, [Integer(0, 999)] * 2, method, evaluations=400, seed=0)
    bouton.minimize(sum, [Integer(0, 999)] * 2, "bayesian", evaluations=12, seed=0)
    state = State(0.0, lambda x, rng: x + rng.normal(), lambda x, y, _: (x + y) / 2)
    bouton.minimize(abs, state, "genetic", evaluations=400, seed=0)


def _maps() -> None:
    rows = np.random.default_rng(0).random((50, 3))
    for method in "batch", "online":
        bouton.SelfOrganizingMap(shape=(3, 3), method=method, n_jobs=1).fit(rows)


# Images share kernels with tables. Coming last, they find those in the cache.
JOBS = {"tables": _tables, "routes": _routes, "search": _search, "maps": _maps, "images": _images}


def warm_up(job: str) -> None:
    with NoticeCollector().collecting():  # They would be about the toy's data.
        JOBS[job]()
