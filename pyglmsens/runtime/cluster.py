"""Tasks on a Dask cluster, wherever ``joblib.parallel_config(backend="dask")`` is in force.

That setting names the client. Tasks go straight to it, since joblib would run them here if the cluster had only one
thread, and would wait for ever for one that Dask has given up on.
"""

import logging
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakSet

import cloudpickle
import joblib
from joblib.parallel import get_active_backend

import pyglmsens
from pyglmsens.base.errors import ClusterError, FitWarning, collected_warnings, warn

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONNECTION_SECONDS = 10
_HAD_WORKERS: WeakSet[object] = WeakSet()  # the clients whose workers, if there are none now, are restarting


class _Parcel(Generic[Item]):
    """An item that Dask passes on as it is. It would search a tuple, a list or a dataclass for keys and tasks."""

    def __init__(self, position: int, item: Item) -> None:
        self.position = position
        self.item = item


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Use the scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # our own errors say it without a traceback
        client = Client(address, timeout=_CONNECTION_SECONDS)
    except ImportError:
        raise ClusterError('A cluster needs Dask: pip install "dask[distributed]".') from None
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at '{address}' ({error}). Check the address.") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def _backend() -> Any:
    return get_active_backend()[0]


def is_active() -> bool:
    return type(_backend()).__name__ == "DaskDistributedBackend"


def has_threaded_workers() -> bool:
    return max(_backend().client.nthreads().values(), default=1) > 1


def as_finished(
    task: Callable[[Item], Outcome], items: Iterable[Item], if_deadly: Callable[[Item], Outcome] | None = None
) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each item's position and outcome as it ends. The task, with the data it holds, reaches a worker once.

    ``if_deadly`` gives the outcome of an item that kills every worker it reaches. Without it, that is an error.
    """
    backend = _backend()
    parcels = [_Parcel(position, item) for position, item in enumerate(items)]
    with _in_our_words(), _shared(backend.client, task) as shared:
        _require_workers(backend)
        suspects = yield from _attempt(backend, shared, parcels)
        # Dask blames a worker's death on all the tasks that it held, so each is tried alone.
        for suspect in suspects:
            if (yield from _attempt(backend, shared, [suspect])):
                if if_deadly is None:
                    raise ClusterError("A task killed every worker that tried it. Give the workers more memory.")
                yield suspect.position, if_deadly(suspect.item)


@contextmanager
def _in_our_words() -> Iterator[None]:
    try:
        yield
    except CancelledError as error:
        raise ClusterError("The scheduler was lost, or lacks pyglmsens. See its log, and call again.") from error
    except ImportError as error:
        raise ClusterError(f"A worker could not load the task ({error}). Install that for every worker.") from error


@contextmanager
def _shared(client: Any, task: Callable[[Item], Outcome]) -> Iterator[Any]:
    """Yield a future of the task. Scattered data would die with its workers, but the scheduler can repeat this."""
    try:
        packed = cloudpickle.dumps(task)  # as bytes, so that the scheduler need not be able to import a simulator
    except (TypeError, pickle.PicklingError) as error:
        raise ClusterError(f"The simulator cannot be sent to a worker ({error}). Define it in a module.") from error
    with _allowing_large_graphs():
        shared = client.submit(_unpacked, packed, pyglmsens.__version__, pure=False)
    try:
        yield shared
    finally:
        if client.status == "running":
            shared.cancel()  # and with it all that is still queued


def _allowing_large_graphs() -> Any:
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})


def _require_workers(backend: Any) -> None:
    if backend.client not in _HAD_WORKERS:
        try:
            backend.client.wait_for_workers(1, timeout=backend.wait_for_workers_timeout or None)
        except TimeoutError as error:
            raise ClusterError("The cluster has no workers. Start some: dask worker ADDRESS --nthreads 1.") from error
        _HAD_WORKERS.add(backend.client)


def _attempt(
    backend: Any, shared: Any, parcels: list[_Parcel[Item]]
) -> Generator[tuple[int, Any], None, list[_Parcel[Item]]]:
    """Yield the outcomes as they come, and return the parcels that Dask gave up on."""
    from distributed import KilledWorker, as_completed

    with _allowing_large_graphs():
        futures = backend.client.map(_on_worker, parcels, task=shared, pure=False, **backend.submit_kwargs)
    parcel_of = dict(zip(futures, parcels, strict=True))
    abandoned = []
    for future in as_completed(futures, loop=backend.client.loop):
        try:
            outcome, caught = future.result()
        except KilledWorker:
            abandoned.append(parcel_of[future])
            continue
        future.release()  # or Dask would make it again if its worker died
        for warning in caught:
            warn(str(warning), type(warning))
        yield parcel_of[future].position, outcome
    return abandoned


def _unpacked(task: bytes, version: str) -> Any:
    if version != pyglmsens.__version__:
        raise ClusterError(f"A worker has pyglmsens {pyglmsens.__version__}. Install {version} for every worker.")
    return pickle.loads(task)


def _on_worker(parcel: _Parcel[Item], task: Callable[[Item], Outcome]) -> tuple[Outcome, list[FitWarning]]:
    with joblib.parallel_config(backend="sequential"), collected_warnings() as caught:
        return task(parcel.item), caught
