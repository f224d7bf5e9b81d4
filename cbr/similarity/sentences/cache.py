"""What was embedded once is kept on disk."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from cbr.arrays import Floats, Singles
from cbr.errors import Caution


class VectorCache:
    """The vectors of one version of a model, by a hash of their texts. No text is stored.

    With no version, nothing is kept.
    """

    def __init__(self, version: str | None) -> None:
        self._version, self._is_usable = version, version is not None

    def found(self, texts: Iterable[str]) -> dict[str, Singles]:
        """Return the vectors of those texts that it holds."""
        vectors: dict[str, Singles] = {}
        if self._is_usable:
            with self._warning_of_failure(), closing(self._opened()) as database:
                for text in texts:
                    query = "SELECT vector FROM vectors WHERE hash = ?"
                    for (stored,) in database.execute(query, [_hash(text)]):
                        vectors[text] = np.frombuffer(stored, "<f4")
        return vectors

    def add(self, texts: Iterable[str], vectors: Singles) -> None:
        """Keep the vectors of more texts."""
        rows = zip(map(_hash, texts), map(bytes, vectors.astype("<f4")), strict=True)
        if self._is_usable:
            with self._warning_of_failure(), closing(self._opened()) as database, database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @cached_property
    def _path(self) -> Path:
        return _folder() / f"vectors-2-{_hash(str(self._version)).hex()}.sqlite"

    def _opened(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(0o600)  # Much of a text can be recovered from its vector.
        database = sqlite3.connect(self._path, timeout=30)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB)")
        return database

    @contextmanager
    def _warning_of_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._is_usable = False
            warnings.warn(
                f"The vectors are not cached, since {self._path} cannot be used: {error}. Delete "
                "it, or set METACBR_CACHE to another folder.",
                Caution,
                stacklevel=2,
            )


def forget(vectors: Floats) -> None:
    """Erase some vectors from the cache of every model. It reads each cache once."""
    erased = set(map(bytes, vectors.astype("<f4")))
    try:
        for path in _folder().glob("vectors-*.sqlite"):
            with closing(sqlite3.connect(path, timeout=30)) as database, database:
                database.create_function("is_erased", 1, erased.__contains__)
                database.execute("PRAGMA secure_delete = ON")
                database.execute("DELETE FROM vectors WHERE is_erased(vector)")
    except ImportError:
        pass  # With no library for models, nothing was cached here.
    except sqlite3.Error as error:
        message = f"A retracted text's vector may still be in {path}: {error}. Delete that file."
        warnings.warn(message, Caution, stacklevel=2)


def _folder() -> Path:
    if folder := os.environ.get("METACBR_CACHE"):
        return Path(folder)
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE) / "metacbr"


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
