"""Compiled kernels, and the threads that run them.

Kernels are serial and release the GIL. numba's own ``parallel=True`` does not survive a fork, so
work is cut into blocks here, on threads that live no longer than one call.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

import joblib
import numba
from threadpoolctl import ThreadpoolController, threadpool_limits

from cbr.errors import whole_number

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Below about this many arithmetic steps, starting threads costs more than it saves.
_WORTH_THREADS = 20_000_000
_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def _compiled(function: _Function, **options: Any) -> _Function:
    options = {"nogil": True, "error_model": "numpy", "fastmath": False, **options}
    try:
        return cast(_Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the package nor the user's cache folder is writable.
        return cast(_Function, numba.njit(**options)(function))


def kernel(function: _Function) -> _Function:
    """Compile with strict floating point. Kernels that call each other must share a file."""
    return _compiled(function)


def inner_kernel(function: _Function) -> _Function:
    """As ``kernel``, for one that is called in a hot loop, and makes and returns no array.

    It does without numba's atomic counting of references to its arguments, as numba's own string
    routines do. That counting took a fifth of a search.
    """
    return _compiled(function, _nrt=False)


def inlined_kernel(function: _Function) -> _Function:
    """As ``inner_kernel``, for one so small that passing its arrays would cost the most."""
    return _compiled(function, _nrt=False, forceinline=True)


def approximate_kernel(function: _Function) -> _Function:
    """As ``inner_kernel``, with fused and reordered arithmetic, for what is only a screen."""
    return _compiled(function, _nrt=False, fastmath={"contract", "reassoc"})


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def thread_count() -> int:
    """Return how many threads the engine may use here."""
    return _limit.get() or _cores()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Use at most ``count`` threads inside the block, in BLAS too. None sets no limit."""
    if count is None:
        yield
        return
    token = _limit.set(whole_number("The number of threads", count))
    try:
        with threadpool_limits(count):
            yield
    finally:
        _limit.reset(token)


class _SerialBlas:
    """While any block holds this, BLAS has one thread: ours already fill the cores."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limits.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limits.close()


serial_blas = _SerialBlas()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def stop_if_abandoned() -> None:
    """In a worker thread, give up if nobody waits for the result any more, as after Ctrl-C."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise CancelledError


def in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], work: float
) -> Iterator[_Result]:
    """Yield ``function(item)`` in order, working only a few items ahead of the consumer."""
    threads = thread_count()
    if threads == 1 or work < _WORTH_THREADS:
        for item in items:
            stop_if_abandoned()
            yield function(item)
        return
    abandoned = threading.Event()

    def start_worker() -> None:
        _limit.set(1)
        _abandoned.set(abandoned)

    with serial_blas, ThreadPoolExecutor(threads, initializer=start_worker) as pool:
        pending: deque[Future[_Result]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def over_blocks(function: Callable[[int, int], object], size: int, work: float) -> None:
    """Call ``function(start, stop)`` on blocks that cover ``range(size)``."""
    # Many blocks even out the load, and let Ctrl-C through between kernels.
    blocks = int(min(max(work / _WORTH_THREADS, 1), max(16 * thread_count(), work / 2e9)))
    step = max(1, -(-size // blocks))
    spans = [(start, min(start + step, size)) for start in range(0, size, step)]
    deque(in_threads(lambda span: function(*span), spans, work if len(spans) > 1 else 0), 0)
