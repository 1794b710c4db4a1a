"""Independent tasks, on this machine's threads or on the analyst's Dask cluster."""

import io
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from . import progress
from .arrays import Array
from .errors import InputError
from .parallel import CORES, serial_blas, spread

_SECONDS_BETWEEN_CHECKS = 0.2
_LOCK = type(threading.RLock())


def _do(packed: bytes, values: Array, item: Any) -> Any:
    """Work is unpacked for each task: unpacked, it holds locks, and Dask could not pass it between workers."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _: Any) -> Array:
            return values

    with serial_blas():
        # Dask's own encoding would turn named tuples into plain ones.
        return pickle.dumps(Unpickler(io.BytesIO(packed)).load()(item))


class _Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: tuple[Array, Any] | None = None

    def send(self, work: Callable[[Any], Any], values: Array) -> Any:
        """`values` travel once. They are a task rather than scattered, so that they outlive any worker."""
        import cloudpickle

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, thing: Any) -> str | None:
                return "values" if thing is values else None

            def reducer_override(self, thing: Any) -> Any:
                """The locks of caches arrive new."""
                return (threading.RLock, ()) if isinstance(thing, _LOCK) else super().reducer_override(thing)

        Pickler(packed := io.BytesIO()).dump(work)
        with warnings.catch_warnings(action="ignore"):  # of large graphs
            if self._sent is None or self._sent[0] is not values:
                self._sent = values, self.client.submit(type(values).copy, values, pure=False)
            return self.client.submit(bytes, packed.getvalue(), pure=False), self._sent[1]

    def result(self, future: Any) -> Any:
        while True:
            progress.checkpoint()
            with suppress(TimeoutError):
                return pickle.loads(future.result(_SECONDS_BETWEEN_CHECKS))


_cluster: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this, folds and permutations go to the Dask scheduler at `address`. With none they stay here."""
    if not address:
        yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("A scheduler needs Dask: install Voxelsieve with its [dask] extra.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"The scheduler {address} cannot be reached: {error}") from None
    token = _cluster.set(_Cluster(client))
    try:
        yield
    finally:
        _cluster.reset(token)
        client.close()


class Tasks:
    """`work` for many items. It may refer to the data matrix `values`."""

    def __init__(self, work: Callable[[Any], Any], values: Array) -> None:
        self._work, self._cluster = work, _cluster.get()
        self._remote = self._cluster.send(work, values) if self._cluster else ()

    @property
    def at_once(self) -> int:
        """How many keep every core busy."""
        return max(CORES, 2 * sum(self._cluster.client.nthreads().values())) if self._cluster else CORES

    def map(self, items: Sequence[Any], noun: str | None) -> list[Any]:
        if self._cluster is None:
            return spread(self._work, items, noun)
        futures, outcomes = [self._cluster.client.submit(_do, *self._remote, item, pure=False) for item in items], []
        for future in futures:
            with progress.part(0 if noun is None else 1 / len(futures)):
                outcomes.append(self._cluster.result(future))
        return outcomes
