"""The order in which candidates are tried, where the smallest harmless set is sought.

Large sets are the dearest to find, so each round is tried only if the earlier ones found no
harmless set that is smaller. The rounds start where the forecast points: the sizes that similar
case bases could not reach are tried last, and only if the forecast proves wrong.
"""

from collections.abc import Callable, Collection

from cbr.cases.casebase import CaseBase
from cbr.evaluation.splitting import MOST_TO_CROSS_VALIDATE
from metacase.candidates import Candidate
from metacase.careful import LEAST_KEPT_FROM_ALL
from metacase.options import Options

# Each is a share of the cases kept.
_FIRST_ROUND = 0.06  # In a small case base, sets up to this size are cheap,
_FROM_ALL = 0.1  # and a search that goes down from all the cases waits for this round.
_CLASSIC = 0.5  # The classic editors wait for this one.

# Tries some more candidates. It returns the least share that has been harmless so far: 1 if none
# has been, and 0 if further trials would be in vain.
Round = Callable[[list[Candidate]], float]


def try_in_rounds(
    try_some: Round,
    shortlist: list[Candidate],
    long_shots: Collection[Candidate],
    training: CaseBase,
    options: Options,
) -> None:
    """Try as much of a shortlist as the objective needs."""
    if not options.objective.keeps_limits:
        try_some(shortlist)
        return
    turns = {each: _turn(each, training, options) for each in shortlist}
    likely = [each for each in shortlist if each not in long_shots] or shortlist
    least = _smallest_first(try_some, likely, turns)
    is_easier = least <= min(each.keep or 1 for each in likely) + 1 / len(training)
    if is_easier or least == 1:
        others = [each for each in shortlist if each not in likely]
        _smallest_first(try_some, [each for each in others if (each.keep or 1) < least], turns)


def _smallest_first(
    try_some: Round, candidates: list[Candidate], turns: dict[Candidate, float]
) -> float:
    least = 1.0
    for share in sorted({turns[each] for each in candidates}):
        if least < share:
            break
        least = try_some([each for each in candidates if turns[each] == share])
    return least


def _turn(candidate: Candidate, training: CaseBase, options: Options) -> float:
    """Return the share that names a candidate's round."""
    is_small = len(training) <= MOST_TO_CROSS_VALIDATE
    first, from_all = (_FIRST_ROUND, _FROM_ALL) if is_small else (0, LEAST_KEPT_FROM_ALL)
    if candidate.recent is not None:
        return first
    if not candidate.offers_sizes:
        return _CLASSIC if options.editors is None and candidate.is_classic else first
    share = candidate.keep or (candidate.planned_size(training) or 0) / len(training)
    return max(share, from_all if candidate.starts_from_all else first)
