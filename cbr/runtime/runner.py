"""Running one job on many data sets: in parallel, and past the ones that fail."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import joblib

from cbr.errors import InputError, install_command, whole_number
from cbr.runtime.plugins import WithPlugIns
from cbr.runtime.progress import progress
from cbr.runtime.stopping import follow_parent, starting_workers
from cbr.runtime.threads import limit_threads

if TYPE_CHECKING:
    from distributed import Client

_Item = TypeVar("_Item")
_ONE_BY_ONE = {"return_as": "generator_unordered", "batch_size": 1}


@dataclass(frozen=True)
class Workers:
    """Where the jobs run: ``jobs`` local processes (None for every core), or a Dask cluster."""

    jobs: int | None = 1
    scheduler: str | None = None
    package: Path | None = None  # Code that a cluster needs for the jobs, and has not installed.


@dataclass
class JobResults:
    """What became of each data set, by name, in the order given."""

    results: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # Each once.


class _Finished(NamedTuple):
    name: str
    result: Any = None
    failure: str | None = None
    warnings: Sequence[str] = ()


_Call = Callable[[], _Finished]


def run_each(
    job: Callable[[_Item], Any],
    items: Mapping[str, _Item],
    *,
    label: str,
    workers: Workers,
    finished: Callable[[str, Any], None],
    code: Sequence[object] = (),
) -> JobResults:
    """Call a seeded ``job`` on each item, and hand ``finished`` each result as it arrives.

    A job that raises is reported in ``failures``. The workers are sent every registered plug-in,
    and the ``code`` of any other that the job holds.
    """
    job, done = WithPlugIns(job, code), {}
    calls = [partial(_attempt, job, name, item) for name, item in items.items()]
    running = _on_this_computer if workers.scheduler is None else _on_a_cluster
    with running(calls, workers) as attempts:
        for attempt in progress(attempts, label, len(calls)):
            done[attempt.name] = attempt
            if attempt.failure is None:
                finished(attempt.name, attempt.result)
    ordered = [done[name] for name in items]
    return JobResults(
        results={each.name: each.result for each in ordered if each.failure is None},
        failures={each.name: each.failure for each in ordered if each.failure is not None},
        warnings=list(dict.fromkeys(text for each in ordered for text in each.warnings)),
    )


def _attempt(job: Callable[[_Item], Any], name: str, item: _Item) -> _Finished:
    listening = warnings.catch_warnings(record=True, action="always", category=UserWarning)
    # One thread each, so that results do not depend on where the job runs.
    try:
        with limit_threads(1), listening as heard:
            result = job(item)
    except InputError as error:
        return _Finished(name, failure=str(error))
    except Exception as error:
        return _Finished(name, failure=f"{type(error).__name__}: {error}")
    return _Finished(name, result, warnings=[str(each.message) for each in heard or []])


@contextmanager
def _on_this_computer(calls: Sequence[_Call], workers: Workers) -> Iterator[Iterable[_Finished]]:
    jobs = joblib.cpu_count() if workers.jobs is None else whole_number("jobs", workers.jobs)
    if (jobs := min(jobs, len(calls))) <= 1:
        yield (call() for call in calls)
        return
    with joblib.parallel_config(backend="loky", initializer=follow_parent, initargs=[os.getpid()]):
        parallel = joblib.Parallel(jobs, max_nbytes=None, **_ONE_BY_ONE)
    with parallel, ExitStack() as stack:
        with starting_workers():
            attempts = stack.enter_context(_cancelling(parallel(map(_delayed, calls))))
        yield attempts


def _delayed(call: _Call) -> object:
    return joblib.delayed(call)()


@contextmanager
def _cancelling(attempts: Generator[_Finished, None, None]) -> Iterator[Iterable[_Finished]]:
    """End the jobs that still run when the block is left, as it is after an error."""
    try:
        yield attempts
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib would advise asking for less.
            attempts.close()


@contextmanager
def _on_a_cluster(calls: Sequence[_Call], workers: Workers) -> Iterator[Iterable[_Finished]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(f"A scheduler needs Dask. {install_command('dask')}") from error
    try:
        client = Client(workers.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {workers.scheduler}: {error}. Check the address."
        ) from error
    with client, joblib.parallel_config(backend="dask"):
        if workers.package is not None:
            _send(client, workers.package)
        with _cancelling(joblib.Parallel(-1, **_ONE_BY_ONE)(map(_delayed, calls))) as attempts:
            yield attempts


def _send(client: "Client", package: Path) -> None:
    """Let the scheduler and its workers import a package."""
    with tempfile.TemporaryDirectory() as folder:
        # A new name each time: zipimport fails if an archive that it knows is being rewritten.
        name = f"{folder}/{package.name}-{Path(folder).name}"
        client.upload_file(shutil.make_archive(name, "zip", package.parent, package.name))
