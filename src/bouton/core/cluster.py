"""Find the Dask cluster that joblib is set to use, and send data to it."""

import sys
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from bouton.core.errors import InputError
from bouton.core.extras import require_extra

CONNECT_SECONDS, WORKER_SECONDS = 3, 20
_broadcasts: dict[tuple[str, int], Any] = {}


def active_client() -> Any:
    """The client of joblib's Dask backend, or None if that is not in use."""
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker
    from joblib.parallel import get_active_backend

    try:
        get_worker()
    except ValueError:
        return getattr(get_active_backend()[0], "client", None)
    return None  # Workers that all wait for tasks of their own would wait for ever.


def cluster_threads() -> int | None:
    """How many tasks the cluster can run at once, if one is in use."""
    if (client := active_client()) is None:
        return None
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        return max(sum(client.nthreads().values()), 1)
    except TimeoutError as error:
        address = client.scheduler.address
        raise InputError(
            f"The scheduler at {address} has no workers. Start some: dask worker {address}"
        ) from error
    except (OSError, RuntimeError) as error:
        raise cluster_error(error) from error


def cluster_error(error: BaseException) -> InputError:
    return InputError(f"The cluster stopped working ({error}). Restart it, and try again.")


def broadcast(value: Any) -> Any:
    """What stands for a value in a task's arguments. While it lives, a worker gets it only once.

    It is the result of a task, since data that is scattered dies with the workers that hold it.
    """
    if (client := active_client()) is None:
        return value
    if (key := (client.id, id(value))) not in _broadcasts:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            _broadcasts[key] = client.submit(_Parcel.unwrap, _Parcel(value), pure=False)
        weakref.finalize(value, _broadcasts.pop, key)
    return _broadcasts[key]


class _Parcel:
    """Dask looks for tasks inside tuples and records, but not inside this."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def unwrap(self) -> Any:
        return self._value


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Make joblib use the scheduler at this address, if one is given."""
    if address is None:
        yield
        return
    require_extra("cluster", "--cluster", "distributed")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://HOST:8786."
        ) from error
    with client, parallel_config(backend="dask", client=client):
        cluster_threads()
        for worker, installed in client.run(version, "bouton", on_error="return").items():
            if installed != version("bouton"):
                has = "no bouton" if isinstance(installed, PackageNotFoundError) else installed
                raise InputError(
                    f"The worker {worker} has {has}, and needs bouton {version('bouton')}."
                )
        yield
