"""Which candidates get a trial, and in what order."""

import pytest
from sklearn.datasets import make_classification

import metacbr
from metacase.candidates import FAIR_COMPACT, FAITHFUL, Candidate
from metacase.options import Options
from metacase.revise.rounds import try_in_rounds

CASES = metacbr.CaseBase(*make_classification(1000, 4, random_state=0))
SHORTLIST = [
    *(Candidate(editor=FAIR_COMPACT, keep=share) for share in (0.02, 0.06, 0.1, 0.22)),
    *(Candidate(editor=FAITHFUL, keep=share) for share in (0.33, 0.5, 0.7)),
]


@pytest.mark.parametrize(
    ("start", "harmless_from", "expected"),
    [
        (0, 0.02, [0.02, 0.06]),
        (0, 0.2, [0.02, 0.06, 0.1, 0.22]),
        (0.2, 0.4, [0.22, 0.33, 0.5]),
        (0.2, 1, [0.22, 0.33, 0.5, 0.7, 0.02, 0.06, 0.1]),
        (0.2, 0.1, [0.22, 0.02, 0.06, 0.1]),
        (0.2, 0.02, [0.22, 0.02, 0.06]),
    ],
)
def test_long_shots_are_tried_only_if_the_forecast_proves_wrong(start, harmless_from, expected):
    tried = []

    def try_some(candidates):
        tried.extend(each.keep for each in candidates)
        return min((share for share in tried if share >= harmless_from), default=1)

    long_shots = [each for each in SHORTLIST if each.keep < start]
    try_in_rounds(try_some, SHORTLIST, long_shots, CASES, Options())
    assert tried == expected
