"""IB3. Like a plug-in, it uses only what ``CaseBase`` offers in public."""

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.solutions import CLASSIFICATION
from maintenance.editor import parameters
from maintenance.editors.limits import MOST_CASES_FOR_ALL_PAIRS, Limited, positive_number


@parameters
class IB3(Limited):
    """Store the cases that are got wrong, and keep those that go on to predict well.

    The cases come in a random order. A stored case is *acceptable* if its record is significantly
    better than the frequency of its class, and is dropped if it is significantly worse. ``accept``
    and ``drop`` are the z of those two tests. As Wilson & Martinez (2000) run it, only acceptable
    cases are kept at the end. Each case is compared once with the store.
    """

    source = "Aha, Kibler & Albert 1991"
    tasks = (CLASSIFICATION,)
    concepts = ("noise", "redundancy", "neighbours", "random", "single_pass", "incremental")
    most_cases = MOST_CASES_FOR_ALL_PAIRS

    accept: float = 0.9
    drop: float = 0.7
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        self.check_size(cases)
        accept, drop = positive_number("accept", self.accept), positive_number("drop", self.drop)
        rng, codes = np.random.default_rng(self.random_state), cases.codes
        stored, seen = np.zeros(len(cases), dtype=bool), np.zeros(len(cases.classes), dtype=int)
        right, tried = np.zeros((2, len(cases)), dtype=np.int64)
        least_accuracy = np.zeros(len(cases))

        def is_acceptable(positions: Ints) -> Mask:
            most_frequency = _bound(seen, seen.sum(), accept)
            return least_accuracy[positions] > most_frequency[codes[positions]]

        for case in rng.permutation(len(cases)):
            seen[codes[case]] += 1
            store = np.flatnonzero(stored)
            if len(store) == 0:
                stored[case] = True
                continue
            distances, acceptable = cases.distances(case, store)[0], is_acceptable(store)
            if acceptable.any():
                judge = np.where(acceptable, distances, np.inf).argmin()
            else:
                judge = rng.integers(len(store))
            stored[case] = codes[store[judge]] != codes[case]
            indices = store[distances <= distances[judge]]
            tried[indices] += 1
            right[indices] += codes[indices] == codes[case]
            least_accuracy[indices] = _bound(right[indices], tried[indices], -accept)
            least_frequency = _bound(seen, seen.sum(), -drop)
            stored[indices] = (
                _bound(right[indices], tried[indices], drop) >= least_frequency[codes[indices]]
            )
        return stored & is_acceptable(np.arange(len(cases)))


def _bound(successes: Ints, trials: Ints, z: float) -> Floats:
    """Return the upper end of Wilson's score interval or, for a negative z, the lower."""
    spread = np.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return (successes + z * z / 2 + z * spread) / (trials + z * z)
