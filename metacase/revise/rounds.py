"""The order in which candidates are tried, where the smallest harmless set is sought.

Large sets are the dearest to find, so each round is tried only if the earlier ones found no
harmless set that is smaller.
"""

from collections.abc import Iterator

from cbr.cases.casebase import CaseBase
from maintenance.registry import BUILT_IN
from metacase.candidates import Candidate
from metacase.options import Options
from metacase.revise.scheme import MOST_TO_CROSS_VALIDATE

# Each is a share of the cases kept.
_FIRST_ROUND = 0.06  # In a small case base, sets up to this size are cheap.
_FROM_ALL = 0.15  # A search that goes down from all the cases waits for this round,
_CLASSIC = 0.5  # and the classic editors for this one.


def rounds(
    shortlist: list[Candidate], training: CaseBase, options: Options
) -> Iterator[tuple[list[Candidate], float]]:
    """Yield each round's candidates, and the percentage deleted that makes the rest needless."""
    if not options.objective.keeps_limits:
        yield shortlist, 0
        return
    first = _FIRST_ROUND if len(training) <= MOST_TO_CROSS_VALIDATE else 0
    turns = {each: max(_turn(each, training, options), first) for each in shortlist}
    shares = sorted(set(turns.values()))
    for share, next_share in zip(shares, [*shares[1:], 1], strict=True):
        yield [each for each in shortlist if turns[each] == share], 100 - 100 * next_share


def _turn(candidate: Candidate, training: CaseBase, options: Options) -> float:
    if candidate.recent is not None:
        return 0
    if not candidate.offers_sizes:
        is_ours = options.editors is None and candidate.editor.name in BUILT_IN
        return _CLASSIC if is_ours else 0
    share = candidate.keep or (candidate.planned_size(training) or 0) / len(training)
    return max(share, _FROM_ALL) if candidate.starts_from_all else share
