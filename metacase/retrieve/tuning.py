"""Ranking hundreds of tuned candidates, and picking a few similarities to try."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.similarity.learned import Similarity
from metacase.candidates import COMPACT, NO_EDITING, Candidate, as_index
from metacase.retrieve.advice import Advice
from metacase.retrieve.outcomes import OutcomeSelector
from metacase.retrieve.prediction import Neighbours

SIMILARITIES_TRIED = 4
_TRIED_AT_EVERY_SIZE = 3


class TuningSelector(OutcomeSelector):
    """Predicts outcomes under each similarity and k. A shortlist is a set of similarities."""

    def stand_in(self, candidate: Candidate) -> Candidate:
        """A similarity that suits ``compact`` is taken to suit any editor, at any size."""
        if candidate.editor == NO_EDITING or self.meta.knows(candidate):
            return candidate
        return replace(candidate, editor=COMPACT)

    def best_on_average(self, candidates: list[Candidate]) -> Candidate | None:
        """None needs a head start, since the trials are weighed against the predictions."""
        return None

    def neighbours(self, features: dict[str, float], compared: Sequence[str] = ()) -> Neighbours:
        neighbours = super().neighbours(features, compared)
        return neighbours.unadapted() if self._differences_are_faint else neighbours

    @property
    def _differences_are_faint(self) -> bool:
        """Whether the candidates are all small kept sets, whose outcomes differ mostly by luck.

        A regression or a search for complements then fits that luck, and the plain mean of the
        nearest meta-cases gives a better shortlist.
        """
        return not self.options.only_tunes

    def shortlist(self, advice: Advice, cases: CaseBase) -> list[Candidate]:
        ranked, untried = advice.by_history()
        usual = _TRIED_AT_EVERY_SIZE if self.options.objective.keeps_limits else SIMILARITIES_TRIED
        length = self.options.tries or usual
        best = _best_of_each(ranked, cases)
        is_faint = self._differences_are_faint
        chosen = best[:length] if is_faint else _complementary(advice, best, length)
        similarities = [each.similarity for each in chosen]
        if cases.metric != "heom" or len(set(cases.weights)) > 1:
            similarities.append(None)  # The user's own may know what no meta-case does.
        shortlist = with_best_rules([each for each in ranked if each.similarity in similarities])
        # With a user's own function there is one similarity, and room for more ks.
        others = [each for each in ranked if each not in shortlist]
        return shortlist + others[: max(length - len(shortlist), 0)] + with_best_rules(untried)


def with_best_rules(ranked: Iterable[Candidate]) -> list[Candidate]:
    """Keep each similarity and editor with its best k. With every case, any k is free to try."""
    best: dict[object, Candidate] = {}
    for each in ranked:
        is_free = each.editor == NO_EDITING and each.keep is None
        best.setdefault(each if is_free else (each.similarity, each.editor, each.keep), each)
    return list(best.values())


def _best_of_each(ranked: list[Candidate], cases: CaseBase) -> list[Candidate]:
    """Return the best candidate of each similarity that measures these cases in its own way."""
    best: dict[Similarity | None, Candidate] = {}
    plainest = {each: each and each.on(cases) for each in {each.similarity for each in ranked}}
    for each in ranked:
        best.setdefault(plainest[each.similarity], each)
    return list(best.values())


def _complementary(advice: Advice, candidates: list[Candidate], length: int) -> list[Candidate]:
    """Start with the best, and add whichever most raises the best of them on similar meta-cases."""
    if len(candidates) <= length:
        return candidates
    predicted = advice.predicted["loss"][as_index(candidates)].to_numpy()
    losses = predicted + advice.residuals[candidates].to_numpy()
    chosen = [0]
    while len(chosen) < length:
        least = losses[:, chosen].min(axis=1, keepdims=True)
        expected = advice.weights @ np.minimum(least, losses)
        expected[chosen] = np.inf
        chosen.append(int(expected.argmin()))
    return [candidates[at] for at in chosen]
