"""Texts as vectors, by a model of sentence-transformers. What was embedded once is kept on disk."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array, Singles
from cbr.errors import Caution, InputError
from cbr.limits import check_vector_size
from cbr.runtime.progress import progress
from cbr.runtime.threads import thread_count

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

Signature = tuple[float, ...]

_TEXTS_AT_ONCE = 256
_MODEL_FILES = ("modules.json", "config.json")
_PROBE = "Which of the stored cases is most like this one?"
_SIGNATURE_LENGTH = 8
_SIGNATURE_TOLERANCE = 2e-3  # Far more than another processor changes, far less than training.


def model_named(given: str | os.PathLike[str] | None) -> str:
    """Return a model's name on the Hugging Face Hub, or the absolute path of its folder."""
    name = DEFAULT_MODEL if given is None else os.fspath(given)
    folder = Path(name).expanduser()
    if folder.is_dir() and any((folder / each).is_file() for each in _MODEL_FILES):
        return str(folder.resolve())
    if folder.exists() or folder.is_absolute() or name.startswith((".", "~")) or not name:
        raise InputError(
            f"There is no sentence model in {name!r}. Give --model the folder that "
            "sentence-transformers saved, or a name on the Hugging Face Hub."
        )
    return name


def signature_of(model: str) -> Signature:
    """Return a few numbers that tell a model from any other, wherever it is stored."""
    vector = embedded([_PROBE], model)[0].astype(np.float64)
    return tuple((vector / np.linalg.norm(vector))[:_SIGNATURE_LENGTH].round(5).tolist())


@lru_cache
def check_same_model(model: str, signature: Signature) -> None:
    """Refuse a model whose vectors cannot be compared with those of a case base."""
    if not np.allclose(signature_of(model), signature, rtol=0, atol=_SIGNATURE_TOLERANCE):
        raise InputError(
            f"The model {model!r} gives other vectors than it gave for the case base. Use the "
            "model that the cases were embedded by, or maintain them again."
        )


def embedded(texts: Sequence[str] | Array, model: str, *, uses_cache: bool = True) -> Singles:
    """Return a vector for each text. The model is loaded only if the cache lacks some."""
    if find_spec("sentence_transformers") is None:
        raise InputError(
            "Embedding text needs sentence-transformers. Install it with: "
            "pip install 'metacbr[text]'"
        )
    codes, distinct = pd.factorize(np.array(texts, dtype=object))
    cache = _Cache(_version_of(model) if uses_cache else None)
    vectors = cache.found(distinct)
    if len(vectors) < len(distinct):
        encoder = _loaded(model, _version_of(model) if Path(model).is_absolute() else None)
        if uses_cache and (version := _version_of(model)) != cache.version:  # It was downloaded.
            cache = _Cache(version)
            vectors = cache.found(distinct)
        # Texts of like length need the least padding.
        lacking = sorted((each for each in distinct if each not in vectors), key=len, reverse=True)
        for first in progress(range(0, len(lacking), _TEXTS_AT_ONCE), "embedding"):
            some = lacking[first : first + _TEXTS_AT_ONCE]
            made = np.asarray(encoder.encode(some, show_progress_bar=False), dtype=np.float32)
            check_vector_size(len(codes), made.shape[1])
            vectors.update(zip(some, made, strict=True))
            cache.add(some, made)
    return np.array([vectors[distinct[code]] for code in codes], dtype=np.float32)


@lru_cache(maxsize=1)
def _loaded(model: str, version: str | None) -> Any:
    """A folder's ``version`` makes a model that was trained anew be loaded anew."""
    try:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        torch.set_num_threads(min(torch.get_num_threads(), thread_count()))
        return SentenceTransformer(model, trust_remote_code=False)
    except Exception as error:  # Each of several libraries fails in its own way.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot load the sentence model {model!r}: {reason}. Check its name and the "
            "connection, or give --model a folder that holds it."
        ) from error


def _version_of(model: str) -> str | None:
    """Return what changes whenever a model's files do, or None if they are not on this computer."""
    if Path(model).is_absolute():
        files = sorted(each for each in Path(model).rglob("*") if each.is_file())
        return repr([(str(each), each.stat().st_size, each.stat().st_mtime_ns) for each in files])
    from huggingface_hub import try_to_load_from_cache

    repository = model if "/" in model else f"sentence-transformers/{model}"
    try:
        found = [try_to_load_from_cache(repository, each) for each in _MODEL_FILES]
    except ValueError:  # It is no name at all, as loading will say.
        return None
    return next((path for path in found if isinstance(path, str)), None)  # It holds the commit.


class _Cache:
    """The vectors of one version of a model, by a hash of their texts. No text is stored."""

    def __init__(self, version: str | None) -> None:
        self.version, self._is_usable = version, version is not None

    def found(self, texts: Iterable[str]) -> dict[str, Singles]:
        vectors: dict[str, Singles] = {}
        if self._is_usable:
            with self._warning_of_failure(), closing(self._opened()) as database:
                for text in texts:
                    query = "SELECT vector FROM vectors WHERE hash = ?"
                    for (stored,) in database.execute(query, [_hash(text)]):
                        vectors[text] = np.frombuffer(stored, "<f4")
        return vectors

    def add(self, texts: Iterable[str], vectors: Singles) -> None:
        rows = zip(map(_hash, texts), map(bytes, vectors.astype("<f4")), strict=True)
        if self._is_usable:
            with self._warning_of_failure(), closing(self._opened()) as database, database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @cached_property
    def _path(self) -> Path:
        name = f"vectors-1-{_hash(str(self.version)).hex()}.sqlite"
        if folder := os.environ.get("METACBR_CACHE"):
            return Path(folder) / name
        from huggingface_hub.constants import HF_ASSETS_CACHE

        return Path(HF_ASSETS_CACHE) / "metacbr" / name

    def _opened(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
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


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
