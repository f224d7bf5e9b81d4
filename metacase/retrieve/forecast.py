"""How far a case base can shrink without harm, foreseen from how far similar ones could."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from metacase.base.metacases import MetaCase, MetaCaseBase
from metacase.candidates import COMPACT, NO_EDITING
from metacase.retrieve.wrapper import NEIGHBOURS

# Many outcomes tie, at 0 or at the smallest size, so these quantiles make a range of about 80%.
# They were set on half of the families of the classification sets.
_LOW, _HIGH = 0.15, 0.85


class Deletable(NamedTuple):
    """The percentage of the cases that can go without harm, and an 80% range for it."""

    expected: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """What became of the nearest meta-cases."""

    deletable: Deletable
    editor: str | None  # The one that did it most often.


def harmless_edits(meta: MetaCaseBase, max_loss: float) -> pd.DataFrame:
    """Return, by meta-case, how much was ``deletable`` without harm, and by which ``editor``."""
    rows = [_best_of(case, max_loss) for case in meta.cases]
    return pd.DataFrame(rows, columns=["deletable", "editor"])


def forecast(edits: pd.DataFrame, distances: Floats) -> Forecast | None:
    """Take the median of the nearest, since outcomes gather at both ends of the scale."""
    nearest = edits.iloc[np.argsort(distances, kind="stable")]
    nearest = nearest[nearest["deletable"].notna()].head(NEIGHBOURS)
    if nearest.empty:
        return None
    shares, editors = nearest["deletable"], Counter(nearest["editor"].dropna())
    return Forecast(
        deletable=Deletable(*shares.quantile([0.5, _LOW, _HIGH]).round(1).tolist()),
        editor=editors.most_common(1)[0][0] if editors else None,
    )


def _best_of(case: MetaCase, max_loss: float) -> tuple[float, str | None]:
    """Go by the curves of sizes or, in an older meta-case, by the accuracy of its editors.

    If no editor that offers sizes was run there, it is not known how far it could shrink.
    """
    untuned = {each: outcome for each, outcome in case.results.items() if not each.similarity}
    bounded = [
        (each, outcome, outcome["loss_bound"])
        for each, outcome in untuned.items()
        if each.keep and "loss_bound" in outcome
    ]
    if not bounded:
        scored = {each: outcome for each, outcome in untuned.items() if "accuracy" in outcome}
        if not any(each.editor.name == COMPACT.name for each in scored):
            return np.nan, None
        unedited = [outcome for each, outcome in scored.items() if each.editor == NO_EDITING]
        before = max(outcome["accuracy"] for outcome in unedited or scored.values())
        bounded = [
            (each, outcome, outcome.get("loss_bound", before - outcome["accuracy"]))
            for each, outcome in scored.items()
        ]
    harmless = [(outcome["deleted"], each) for each, outcome, bound in bounded if bound <= max_loss]
    deleted, best = max(harmless, key=lambda pair: pair[0], default=(0.0, None))
    if best is None or best.editor == NO_EDITING:
        return 0.0, None
    return deleted, str(best.method.editor)
