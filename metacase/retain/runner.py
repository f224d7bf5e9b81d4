"""Running one job on many data sets: in parallel, resumably, and past the ones that fail."""

import hashlib
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import joblib

from cbr.errors import InputError, whole_number
from cbr.runtime.plugins import registered_code, with_plug_ins
from cbr.runtime.progress import progress
from cbr.runtime.stopping import follow_parent, starting_workers
from cbr.runtime.storage import FilePath, write_atomically
from cbr.runtime.threads import limit_threads
from metacase.retain.datasets import DataSet

if TYPE_CHECKING:
    from distributed import Client

_CHECKPOINT_VERSION = 2
_ONE_BY_ONE = {"return_as": "generator_unordered", "batch_size": 1}


@dataclass(frozen=True)
class Workers:
    """Where the jobs run: ``jobs`` local processes (None for every core), or a Dask cluster."""

    jobs: int | None = 1
    scheduler: str | None = None
    package: Path | None = None  # Code that a cluster needs for the jobs, and has not installed.


@dataclass
class Run:
    """What became of each data set, by name, in the order given."""

    results: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # Of the jobs that ran, each once.


class _Attempt(NamedTuple):
    name: str
    result: str | None = None  # As JSON.
    failure: str = ""
    warnings: Sequence[str] = ()


_Call = Callable[[], _Attempt]


def run_each(
    job: Callable[[DataSet], Any],
    datasets: Sequence[DataSet],
    *,
    label: str,
    settings: Any = None,
    folder: FilePath | None = None,
    workers: Workers | None = None,
    finished: Callable[[str, Any], None] | None = None,
    code: Sequence[object] = (),
) -> Run:
    """Call ``job`` on each data set. It must be seeded, and return what JSON can hold.

    Each result is saved in ``folder`` as it arrives, and is reused by a later run with the same
    label, settings, data and plug-ins; ``finished`` hears of each new one. A job that raises is
    reported in ``failures``. The workers are sent every registered plug-in, and the ``code`` of any
    other that the job holds.
    """
    workers, job = workers or Workers(), with_plug_ins(job, code)
    if folder is not None and (plug_ins := registered_code()):
        settings = [settings, plug_ins]
    saved = {each.name: _checkpoint(folder, label, settings, each) for each in datasets}
    done = {name: text for name, path in saved.items() if (text := _read(path)) is not None}
    waiting = [each for each in datasets if each.name not in done]
    failures, heard = {}, {}
    calls = [partial(_attempt, job, each) for each in waiting]
    running = _on_this_computer if workers.scheduler is None else _on_a_cluster
    with running(calls, workers) as attempts:
        for name, text, failure, cautions in progress(attempts, label, len(waiting)):
            heard[name] = cautions
            if text is None:
                failures[name] = failure
                continue
            done[name] = text
            if path := saved[name]:
                write_atomically(path, text.encode())
            if finished:
                finished(name, json.loads(text))
    return Run(
        {name: json.loads(done[name]) for name in saved if name in done},
        {name: failures[name] for name in saved if name in failures},
        list(dict.fromkeys(each for name in saved for each in heard.get(name, ()))),
    )


def _attempt(job: Callable[[DataSet], Any], dataset: DataSet) -> _Attempt:
    listening = warnings.catch_warnings(record=True, action="always", category=UserWarning)
    # One thread each, so that results do not depend on where the job runs.
    try:
        with limit_threads(1), listening as heard:
            result = json.dumps(job(dataset), default=lambda each: each.tolist())
    except InputError as error:
        return _Attempt(dataset.name, failure=str(error))
    except Exception as error:
        return _Attempt(dataset.name, failure=f"{type(error).__name__}: {error}")
    cautions = dict.fromkeys(str(each.message) for each in heard or [])
    return _Attempt(dataset.name, result, warnings=list(cautions))


def _checkpoint(
    folder: FilePath | None, label: str, settings: Any, dataset: DataSet
) -> Path | None:
    if folder is None:
        return None
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Choose another.") from error
    key = [_CHECKPOINT_VERSION, label, settings, dataset.name, dataset.version]
    digest = hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).hexdigest()
    return Path(folder) / f"{digest[:24]}.json"


def _read(path: Path | None) -> str | None:
    return path.read_text(encoding="utf-8") if path and path.is_file() else None


@contextmanager
def _on_this_computer(calls: Sequence[_Call], workers: Workers) -> Iterator[Iterable[_Attempt]]:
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
def _cancelling(attempts: Generator[_Attempt, None, None]) -> Iterator[Iterable[_Attempt]]:
    """End the jobs that still run when the block is left, as it is after an error."""
    try:
        yield attempts
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib would advise asking for less.
            attempts.close()


@contextmanager
def _on_a_cluster(calls: Sequence[_Call], workers: Workers) -> Iterator[Iterable[_Attempt]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install the extra metacbr[dask].") from error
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
