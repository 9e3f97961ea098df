"""Tasks on a Dask cluster, through joblib, wherever ``joblib.parallel_config(backend="dask")`` is in force."""

import logging
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar

import joblib
from joblib.parallel import get_active_backend

import pyglmsens
from pyglmsens.base.errors import ClusterError, FitWarning, collected_warnings, warn

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONNECTION_SECONDS = 10


class WorkerDiedError(ClusterError, BrokenExecutor):
    """Every worker that tried a task died."""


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
        raise ClusterError("A cluster needs Dask: pip install 'dask[distributed]'.") from None
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at '{address}' ({error}). Check the address.") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def is_active() -> bool:
    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def has_threaded_workers() -> bool:
    return max(get_active_backend()[0].client.nthreads().values(), default=1) > 1


def _backend() -> Any:
    """Return a backend like the user's, with two of joblib's habits corrected."""
    given = get_active_backend()[0]

    class Backend(type(given)):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            # For a cluster of one thread joblib would do the work here, where the simulator may not be installed.
            return max(2, super().effective_n_jobs(n_jobs))

        def submit(self, func: Any, callback: Any = None) -> Any:
            # joblib would wait for ever for a task that Dask has given up on.
            future = super().submit(func, callback)
            future.add_done_callback(lambda ended: ended.exception() and callback(ended.exception()))
            return future

    return Backend(client=given.client, wait_for_workers_timeout=given.wait_for_workers_timeout, **given.submit_kwargs)


def _unpacked(task: bytes, version: str) -> Any:
    if version != pyglmsens.__version__:
        raise ClusterError(f"A worker has pyglmsens {pyglmsens.__version__}. Install {version} for every worker.")
    return pickle.loads(task)


def _on_worker(task: Callable[[Any], Outcome], parcel: SimpleNamespace) -> tuple[int, Outcome, list[FitWarning]]:
    with joblib.parallel_config(backend="sequential"), collected_warnings() as caught:
        return parcel.position, task(parcel.item), caught


def as_finished(task: Callable[[Item], Outcome], items: Iterable[Item]) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each item's position and outcome as it ends. The task, with the data it holds, reaches a worker once."""
    import cloudpickle
    import dask
    from distributed import KilledWorker

    backend = _backend()
    try:
        packed = cloudpickle.dumps(task)  # as bytes, so that the scheduler need not be able to import a simulator
    except (TypeError, pickle.PicklingError) as error:
        raise ClusterError(f"The simulator cannot be sent to a worker ({error}). Define it in a module.") from error
    # Scattered data would die with the workers that hold it. The scheduler can repeat a task.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        shared = backend.client.submit(_unpacked, packed, pyglmsens.__version__, pure=False)
    # The parcel keeps joblib from scattering an item that is an array.
    calls = (joblib.delayed(_on_worker)(shared, SimpleNamespace(position=k, item=item)) for k, item in enumerate(items))
    pool = joblib.Parallel(-1, backend, return_as="generator_unordered", batch_size=1)
    try:
        for position, outcome, caught in pool(calls):
            for warning in caught:
                warn(str(warning), type(warning))
            yield position, outcome
    except KilledWorker as error:
        raise WorkerDiedError("A task killed every worker that tried it. Give the workers more memory.") from error
    except TimeoutError as error:
        raise ClusterError("The cluster has no workers. Start some with: dask worker ADDRESS --nthreads 1.") from error
    except CancelledError as error:
        raise ClusterError("The scheduler was lost, or lacks pyglmsens. See its log, and call again.") from error
    except ImportError as error:
        raise ClusterError(f"A worker could not load the task ({error}). Install that for every worker.") from error
    finally:
        if backend.client.status == "running":
            shared.cancel()  # and with it all that is still queued
