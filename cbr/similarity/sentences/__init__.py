"""Texts as vectors, by a sentence model or by a function of the user's."""

from cbr.similarity.sentences.model import DEFAULT_MODEL, GivenModel, SentenceModel

__all__ = ["DEFAULT_MODEL", "GivenModel", "SentenceModel"]
