"""Running a study's job on many data sets, with a checkpoint after each."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cbr.runtime import runner
from cbr.runtime.plugins import code_digest
from cbr.runtime.plugins.registry import REGISTRIES
from cbr.runtime.runner import JobResults, Workers
from cbr.runtime.storage import write_atomically
from metacase.retain.datasets import DataSet

Job = Callable[[DataSet], Any]


def run_each(
    job: Job,
    sets: Sequence[DataSet],
    *,
    label: str,
    settings: Any = None,
    folder: Path | None = None,
    workers: Workers | None = None,
) -> JobResults:
    """Call ``job`` on each data set. It must be seeded, and return what JSON can hold.

    Each result is saved in ``folder`` as it arrives, and is reused by a later run with the same
    label, settings, data and plug-ins.
    """
    paths = {}
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        study = [label, settings, _registered_code()]
        paths = {each.name: folder / f"{_key(study, each)}.json" for each in sets}
    texts = {name: path.read_text("utf-8") for name, path in paths.items() if path.is_file()}

    def finished(name: str, text: str) -> None:
        texts[name] = text
        if name in paths:
            write_atomically(paths[name], text.encode())

    waiting = {each.name: each for each in sets if each.name not in texts}
    run = runner.run_each(
        partial(_as_json, job),
        waiting,
        label=label,
        workers=workers or Workers(),
        finished=finished,
    )
    results = {each.name: json.loads(texts[each.name]) for each in sets if each.name in texts}
    return replace(run, results=results)


def _as_json(job: Job, dataset: DataSet) -> str:
    return json.dumps(job(dataset), default=lambda each: each.tolist())


def _key(study: object, dataset: DataSet) -> str:
    text = json.dumps([study, dataset.name, dataset.version], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _registered_code() -> dict[str, str]:
    """Return a digest of each registered plug-in's code, by name."""
    calls = (call for registry in REGISTRIES.values() for call in registry.calls.values())
    return {call.args[0]: code_digest(call.args[1]) for call in calls}
