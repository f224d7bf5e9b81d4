"""Near-identical problems whose solutions disagree."""

import numpy as np
import pandas as pd

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import identical
from cbr.search.neighbourhood import LIST_LENGTH


def conflicting_pairs(cases: CaseBase, within: float) -> pd.DataFrame:
    """Pair each case with the nearest that is ``within`` some distance, and disagrees with it.

    So there are no more pairs than cases. The columns are the positions ``first`` and ``second``,
    and their ``distance``. Identical rows count, even where missing values put them apart. It costs
    the neighbour graph, and a search for each case with more copies than its list can hold.
    """
    everyone = np.arange(len(cases))
    indices, distances = cases.nearest(LIST_LENGTH)
    rows, places = np.nonzero(distances <= within)
    found = [_nearest_opponents(cases, rows, indices[rows, places])]
    crowded = np.setdiff1d(rows[places == LIST_LENGTH - 1], found[0]["first"])
    radii = np.full(len(crowded), np.nextafter(within, np.inf))
    for queries, others, inside in cases.neighbourhood.within(crowded, radii):
        rows, columns = np.nonzero(inside)
        found.append(_nearest_opponents(cases, queries[rows], others[columns]))
    if cases.has_missing_values:
        found.append(_nearest_opponents(cases, everyone, identical(cases)).assign(distance=0.0))
    pairs = pd.concat(found)
    ordered = np.sort(pairs[["first", "second"]], axis=1)
    pairs = pairs.assign(first=ordered[:, 0], second=ordered[:, 1])
    return pairs.drop_duplicates(["first", "second"], keep="last", ignore_index=True)


def _nearest_opponents(cases: CaseBase, first: Ints, second: Ints) -> pd.DataFrame:
    """Of some pairs, keep for each first case the nearest second that disagrees with it."""
    differ = cases.solutions.contradict(cases.targets[second], cases.targets[first])
    first, second = first[differ], second[differ]
    distances = cases.neighbourhood.pair_distances(first, second)
    pairs = pd.DataFrame({"first": first, "second": second, "distance": distances})
    return pairs.sort_values(["distance", "second"]).drop_duplicates("first")
