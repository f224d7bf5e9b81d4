"""Writing files so that a reader sees the old contents or the new, and never a part."""

import hashlib
import os
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path

from cbr.errors import InputError
from cbr.runtime.stopping import uninterrupted

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: bytes, private_as: Iterable[FilePath] = ()) -> None:
    """Replace the file at ``path`` in one step. A link is followed, and permissions are kept."""
    write_together({Path(path): content}, private_as)


def write_together(contents: Mapping[Path, bytes], private_as: Iterable[FilePath] = ()) -> None:
    """Replace several files, all or none. A new one is no more readable than ``private_as`` are.

    Each is written in full beside its place before any is moved there. If a move fails, or is
    interrupted, the earlier ones are undone. Drafts that a killed run left of them are removed.
    """
    marks, mode = list(map(_mark, contents)), _mode_as_private_as(private_as)
    for folder, mark in product({path.resolve().parent for path in contents}, marks):
        for stale in folder.glob(f"{mark}*.tmp"):
            _remove(stale)

    def scratch_beside(target: Path) -> Path:
        scratch = target.with_name(f"{marks[0]}{uuid.uuid4().hex}.tmp")
        cleaning.callback(_remove, scratch)
        return scratch

    with uninterrupted(), ExitStack() as cleaning:
        drafts = {path: scratch_beside(path.resolve()) for path in contents}
        for path, draft in drafts.items():
            with _writing(path):
                _write_draft(draft, contents[path], path, mode)
        with ExitStack() as undoing:
            for at, (path, draft) in enumerate(drafts.items(), 1):
                with _writing(path):
                    if at < len(drafts):
                        undoing.callback(_way_back(path.resolve(), scratch_beside(draft), mode))
                    draft.replace(path.resolve())
            undoing.pop_all()


def _mark(path: Path) -> str:
    """Return how the drafts of a run start, if this is its first file."""
    return f".{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]}."


def _mode_as_private_as(sources: Iterable[FilePath]) -> int:
    mode = 0o666
    for source in map(Path, sources):
        if source.is_file():
            readers = source.stat().st_mode & 0o044
            mode &= 0o600 | readers | readers >> 1
    return mode


def _write_draft(draft: Path, content: bytes, target: Path, mode_if_new: int) -> None:
    old = target.stat() if target.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise InputError(f"{target} is not a regular file. Name a file to write.")
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else mode_if_new)) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    if old:
        with suppress(OSError, AttributeError):  # Not every user may, and Windows has no groups.
            os.chown(draft, -1, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode))


def _way_back(target: Path, backup: Path, mode: int) -> Callable[[], object]:
    """Return what puts a file back as it is now."""
    if not target.exists():
        return partial(target.unlink, missing_ok=True)
    try:
        backup.hardlink_to(target)
    except OSError:  # Not every file system has links.
        _write_draft(backup, target.read_bytes(), target, mode)
    return partial(backup.replace, target)


def _remove(scratch: Path) -> None:
    with suppress(OSError):
        scratch.unlink()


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
    lock_file = target.with_name(f".{target.name}.lock")
    with _writing(lock_file if lock_file.exists() else path):
        lock = FileLock(lock_file, mode=0o666).acquire()  # It is empty, and every user's to take.
    with lock:
        yield
