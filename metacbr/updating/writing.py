"""The files of one run, which change together."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cbr.files import check_outputs, table_bytes
from cbr.files.excerpts import file_of
from cbr.reasoners.classifier import reasoner_bytes
from cbr.runtime.storage import write_together
from metacase.lifelong.state import State
from metacase.lifelong.state_file import state_bytes
from metacbr.updating.batches import Files, digest_of
from metacbr.updating.job import Outcome


def check_replaceable(paths: Mapping[str, Path], state: State | None) -> None:
    """Refuse to replace a file, unless an earlier update wrote it and nobody has changed it."""
    files = Files.of(state) if state else None
    ours = files.written if files else []
    existing = [path for path in paths.values() if path.exists()]
    check_outputs(
        [path for path in existing if digest_of(path.read_bytes()) not in ours], [], False
    )


def write_outcome(outcome: Outcome, state_path: Path, paths: Mapping[str, Path]) -> dict[str, Path]:
    """Write the state and the outputs, and return those that were written.

    The state is moved into place first. If the run is killed just then, the same command finds
    that the file has been learned, and writes the outputs again.
    """
    state, files = outcome.state, Files.of(outcome.state)
    assert files is not None  # A run ends with a file, or is refused.
    makers = {
        "output": lambda path: file_of(state.served.records.tolist(), files.form, path),
        "changes": lambda path: table_bytes(outcome.changes_table(), path),
        "report": lambda path: _report(outcome, state_path.name).encode(),
        "save": lambda path: reasoner_bytes(state.reasoner()),
    }
    if outcome.repeats and not outcome.changes:  # The list from the run that learned it must stay.
        paths = {name: path for name, path in paths.items() if name != "changes"}
    contents = {path: makers[name](path) for name, path in paths.items()}
    digests = [digest_of(content) for content in contents.values()]
    files = replace(files, written=list(dict.fromkeys([*files.written, *digests])))
    write_together({state_path: state_bytes(files.into(state)), **contents})
    return {"state": state_path, **paths}


def _report(outcome: Outcome, name: str) -> str:
    from metacbr.rendering.history_page import history_page  # matplotlib is slow to import.

    return history_page(outcome.state, outcome.document(), name)
