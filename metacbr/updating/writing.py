"""The files of one run, which change together."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from cbr.errors import InputError
from cbr.files import check_outputs, table_bytes
from cbr.reasoners.classifier import reasoner_bytes
from cbr.runtime.archive import is_archive
from cbr.runtime.storage import write_together
from maintenance.online.changes import COLUMNS
from maintenance.online.state import State
from maintenance.online.state_file import state_bytes
from metacbr.terminal import Document
from metacbr.updating.batches import digest_of
from metacbr.updating.job import Outcome, remembering


def check_replaceable(paths: Mapping[str, Path], state: State | None) -> None:
    """Refuse to replace a file, unless it is as an earlier run wrote it for the same use."""
    written = state.files["written"] if state and state.files else {}
    for use, path in paths.items():
        if path.is_file() and (digest := digest_of(path.read_bytes())) in written:
            if (written[digest] or ("save" if is_archive(path) else use)) != use:
                raise InputError(f"{path} is another of update's outputs. Give this its own name.")
        else:
            check_outputs([path], [], force=False)


def bytes_beside(state: State, outputs: Mapping[str, bytes]) -> bytes:
    """Return the file of a state that will know some outputs, given by their use, as its own."""
    digests = {digest_of(content): use for use, content in outputs.items()}
    return state_bytes(remembering(state, "written", digests))


def write_outcome(
    outcome: Outcome, state_path: Path, paths: Mapping[str, Path], sources: Iterable[str]
) -> dict[str, Path]:
    """Write the state and the outputs, and return where they are.

    The state is moved into place first. If the run is killed just then, the same command finds
    that its work is done, and writes the outputs again.
    """
    state, run, records = outcome.state, outcome.last_run(), outcome.state.memory.records
    assert records is not None  # A run ends with a file, or is refused.
    makers = {
        "output": lambda path: records.take(state.kept).to_bytes(path),
        "changes": lambda path: table_bytes(
            pd.DataFrame(run["changes"], columns=COLUMNS[1:]), path
        ),
        "report": lambda path: _report(state, run, state_path.name).encode(),
        "save": lambda path: reasoner_bytes(state.estimator),
    }
    outputs = {use: makers[use](path) for use, path in paths.items()}
    contents = {paths[use]: content for use, content in outputs.items()}
    sources = [*sources, *([str(state_path)] if state_path.exists() else [])]
    write_together({state_path: bytes_beside(state, outputs), **contents}, private_as=sources)
    return {"state": state_path, **paths}


def _report(state: State, run: Document, name: str) -> str:
    from metacbr.rendering.history_page import history_page  # matplotlib is slow to import.

    return history_page(state, run, name)
