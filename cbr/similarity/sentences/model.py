"""A sentence model as a case base remembers it, so that queries are embedded alike."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from cbr.arrays import Array, Singles
from cbr.errors import InputError
from cbr.limits import check_vector_size
from cbr.runtime.progress import progress
from cbr.similarity.sentences import encoders
from cbr.similarity.sentences.cache import VectorCache
from cbr.similarity.sentences.files import ModelFiles

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"  # The same weights.

# A name on the Hugging Face Hub, a folder, or a function from a list of texts to their vectors.
GivenModel: TypeAlias = str | os.PathLike[str] | Callable[[list[str]], Any]

_TEXTS_AT_ONCE = 256
_PROBE = "Which of the stored cases is most like this one?"
_SIGNATURE_LENGTH = 8
_SIGNATURE_TOLERANCE = 2e-3  # Far more than another processor changes, far less than training.


@dataclass(frozen=True, eq=False, kw_only=True)
class SentenceModel:
    """A model, pinned to one version. All but ``function`` are keys of stored files."""

    name: str | None  # On the Hub, or an absolute path. None for a function.
    revision: str | None = None  # Its commit on the Hub.
    prompt: str = ""  # What goes before each text.
    signature: tuple[float, ...] = ()  # A few numbers that tell it from any other, wherever it is.
    function: Callable[[list[str]], Any] | None = None

    @classmethod
    def chosen(cls, given: GivenModel | None) -> Self:
        """Return the model that a user names, as it is now."""
        if given is None:
            given = DEFAULT_MODEL if encoders.has_torch() else DEFAULT_ONNX_MODEL
        model = cls(name=None).moved_to(given)
        if model.name is not None:
            model = replace(model, revision=model._files.revision, prompt=model._files.prompt())
        return replace(model, signature=model._signature_now())

    def __str__(self) -> str:
        return self.name or "your function"

    def moved_to(self, given: GivenModel) -> Self:
        """Return the same model in another place. Its signature will show whether it is."""
        if callable(given):
            function = getattr(given, "encode", given)  # A SentenceTransformer is callable too.
            return replace(self, name=None, revision=None, function=function)
        name = ModelFiles.name_of(given)
        revision = self.revision if name == self.name else None
        return replace(self, name=name, revision=revision, function=None)

    def embedded(self, texts: Sequence[str] | Array, *, uses_cache: bool = True) -> Singles:
        """Return a vector for each text, or refuse if the model is no longer the same."""
        if not self._is_the_same:
            raise InputError(
                f"The model, {self}, gives other vectors than it gave for the case base. Use the "
                "model that the cases were embedded by, or maintain them again."
            )
        return self._vectors(texts, uses_cache)

    @cached_property
    def _is_the_same(self) -> bool:
        now = self._signature_now()
        is_as_long = len(now) == len(self.signature)
        return is_as_long and np.allclose(now, self.signature, rtol=0, atol=_SIGNATURE_TOLERANCE)

    def _signature_now(self) -> tuple[float, ...]:
        vector = self._vectors([_PROBE], uses_cache=True)[0].astype(np.float64)
        return tuple((vector / (np.linalg.norm(vector) or 1))[:_SIGNATURE_LENGTH].round(5).tolist())

    @cached_property
    def _files(self) -> ModelFiles:
        if self.name is None:
            raise InputError(
                "The cases were embedded by a function, which no file can hold. Give it to "
                "load_reasoner as model=, or give the queries as vectors."
            )
        encoders.check_installed()
        return ModelFiles.found(self.name, self.revision)

    def _vectors(self, texts: Sequence[str] | Array, uses_cache: bool) -> Singles:
        """The model is loaded only if the cache lacks some. A function's vectors are not cached."""
        codes, distinct = pd.factorize(np.array(texts, dtype=object))
        is_cached = uses_cache and self.function is None
        cache = VectorCache(f"{self._files.version} {self.prompt}" if is_cached else None)
        vectors = cache.found(distinct)
        # Texts of like length need the least padding.
        lacking = sorted((each for each in distinct if each not in vectors), key=len, reverse=True)
        for first in progress(range(0, len(lacking), _TEXTS_AT_ONCE), "embedding"):
            some = lacking[first : first + _TEXTS_AT_ONCE]
            made = self._encoded(some)
            check_vector_size(len(codes), made.shape[1])
            vectors.update(zip(some, made, strict=True))
            cache.add(some, made)
        return np.array([vectors[distinct[code]] for code in codes], dtype=np.float32)

    def _encoded(self, texts: list[str]) -> Singles:
        if self.function is None:
            return _loaded(self._files)(texts, self.prompt)
        made = self.function([self.prompt + text for text in texts])
        try:
            vectors = np.asarray(made, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"The model must return vectors of one length: {error}") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise InputError(
                f"The model must return a vector of finite numbers for each text. For {len(texts)} "
                f"it returned an array of shape {vectors.shape}."
            )
        return vectors


_loaded = lru_cache(maxsize=1)(encoders.loaded)
