"""The candidates of ``tune``: each similarity, with each k and vote, for each editor."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cbr.cases.casebase import CaseBase
from cbr.reasoners.reasoning import DISTANCE, MAJORITY
from cbr.reasoners.thresholds import MATCHES
from cbr.similarity.learned import COSINE, Similarity
from cbr.similarity.registry import EQUAL, FOREST, LEARNERS, NCA, PROJECTION
from cbr.solutions import CLASSIFICATION, REGRESSION
from metacase.candidates import COMPACT, NO_EDITING, Candidate


def _gentle(learner: str, scaling: str, norm: str, categories: str = "differences") -> Similarity:
    return Similarity(
        learner=learner, scaling=scaling, norm=norm, categories=categories, gaps="typical"
    )


SIMILARITIES = (
    Similarity(learner=EQUAL, norm="manhattan"),
    _gentle(EQUAL, "rank", "manhattan"),
    _gentle(EQUAL, "robust", "euclidean"),
    _gentle(FOREST, "rank", "manhattan"),
    _gentle(FOREST, "robust", "euclidean"),
    _gentle(NCA, "rank", "manhattan"),
    _gentle(NCA, "rank", "euclidean"),
    _gentle(NCA, "robust", "manhattan"),
    _gentle(NCA, "range", "euclidean", "overlap"),
    _gentle(PROJECTION, "rank", "euclidean"),
    _gentle(PROJECTION, "robust", "euclidean"),
    Similarity(learner=PROJECTION, norm=COSINE),
)
_RULES_FOR_EVERY_CASE = (
    *((k, MAJORITY) for k in (1, 3)),
    *((k, DISTANCE) for k in (3, 5, 9, 15, 25)),
)
# The first of each suits a small kept set best, and stands for the others in the meta-case base.
_RULES_FOR_A_FEW = {
    CLASSIFICATION: ((1, MAJORITY), (3, MAJORITY), (3, DISTANCE), (5, MAJORITY)),
    REGRESSION: ((3, MAJORITY), (1, MAJORITY), (3, DISTANCE), (5, DISTANCE)),
}


def similarities_for(cases: CaseBase) -> list[Similarity | None]:
    """Return the case base's own similarity, as None, and the others that suit it."""
    learned = [*SIMILARITIES, *(Similarity(learner=name) for name in LEARNERS.everything())]
    return [None, *(each for each in learned if each.suits(cases))]


def tuned(
    editors: Iterable[Candidate], cases: CaseBase, k: int | None = None
) -> Iterator[Candidate]:
    """Yield each of some candidates under every similarity and vote, and every k or this one."""
    similarities = similarities_for(cases)
    for editor in editors:
        if k != 1 and cases.solutions.has_classes:  # With k = 1 only the nearest case counts.
            editor = _with_every_match(editor)
        is_unedited = editor.editor == NO_EDITING and editor.keep is None
        rules = _RULES_FOR_EVERY_CASE if is_unedited else _RULES_FOR_A_FEW[cases.task]
        for own_k, vote in dict.fromkeys((k or usual, vote) for usual, vote in rules):
            for similarity in similarities:
                yield replace(editor.voting(own_k, vote), similarity=similarity)


def _with_every_match(candidate: Candidate) -> Candidate:
    """Let a threshold that is to be chosen be put on any score of a match."""
    threshold = candidate.reasoner.threshold
    if threshold is None or threshold.is_given:
        return candidate
    threshold = replace(threshold, others=MATCHES[1:])
    return replace(candidate, reasoner=replace(candidate.reasoner, threshold=threshold))


def worth_remembering(cases: CaseBase) -> list[Candidate]:
    """Return the tuned candidates whose outcomes a meta-case holds."""
    best_rule = _RULES_FOR_A_FEW[cases.task][0]
    return [
        each
        for each in tuned([Candidate(editor=NO_EDITING), Candidate(editor=COMPACT)], cases)
        if each.editor == NO_EDITING or each.similarity is None or each == each.voting(*best_rule)
    ]


def usual_rule(candidate: Candidate, task: str) -> Candidate:
    """Return the candidate with the k and vote that suit a small kept set best."""
    k, vote = _RULES_FOR_A_FEW[task][0]
    return candidate.voting(k, vote)
