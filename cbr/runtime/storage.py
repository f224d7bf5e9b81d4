"""Writing files so that a reader sees the old contents or the new, and never a part."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from cbr.errors import InputError
from cbr.runtime.stopping import uninterrupted

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace the file at ``path`` in one step. A link is followed, and permissions are kept."""
    write_together({Path(path): content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace several files, all or none.

    Each is written in full beside its place before any is moved there. If a move fails, or is
    interrupted, the earlier ones are undone.
    """
    with uninterrupted(), ExitStack() as cleaning:
        drafts = {path: _draft(path, content, cleaning) for path, content in contents.items()}
        with ExitStack() as undoing:
            for at, (path, draft) in enumerate(drafts.items(), 1):
                with _writing(path):
                    if at < len(drafts):
                        undoing.callback(_way_back(path.resolve(), cleaning))
                    draft.replace(path.resolve())
            undoing.pop_all()


def _draft(path: Path, content: bytes, cleaning: ExitStack) -> Path:
    with _writing(path):
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a regular file. Name a file to write.")
        draft = _scratch_name(target, cleaning)
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
    return draft


def _way_back(target: Path, cleaning: ExitStack) -> Callable[[], object]:
    """Return what puts a file back as it is now."""
    if not target.exists():
        return partial(target.unlink, missing_ok=True)
    backup = _scratch_name(target, cleaning)
    try:
        backup.hardlink_to(target)
    except OSError:  # Not every file system has links.
        shutil.copy2(target, backup)
    return partial(backup.replace, target)


def _scratch_name(target: Path, cleaning: ExitStack) -> Path:
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")

    def remove() -> None:
        with suppress(OSError):
            scratch.unlink()

    cleaning.callback(remove)
    return scratch


@contextmanager
def _writing(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Keep other writers that take this lock away from a file, which need not exist."""
    from filelock import FileLock

    target = Path(path).resolve()
    with _writing(path):
        lock = FileLock(target.with_name(f".{target.name}.lock")).acquire()
    with lock:
        yield
