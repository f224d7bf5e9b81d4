"""Advice from the meta-case base alone: which editors suited case bases like this one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.casebase import CaseBase
from cbr.errors import InputError, unknown, whole_number
from complexity import DEFAULTS
from maintenance.editor import name_of
from maintenance.registry import BUILT_IN, get_editor, plugin_failures
from maintenance.scoring import harmonic_mean
from maintenance.usable import check_usable
from metacase import costs
from metacase.features import RETRIEVAL_MEASURES, features_of, sample_of
from metacase.learning import BASELINE
from metacase.objectives import Objective
from metacase.pool import TALK, Pool, catalogue, pool_of
from metacase.prediction import Neighbours
from metacase.store import MetaCaseBase, resolve
from metacase.voting import VOTERS, VoteSelector

SELECTORS = ("outcomes", "talk")
_SHOWN = 5
_PLANS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Recommendation:
    """Editors in order of promise, and the meta-cases behind the order.

    Attributes
    ----------
    ranking
        By editor, best first: ``score``, the predicted ``deleted``, ``accuracy`` and ``loss``, the
        expected ``seconds`` on this computer, and whether any outcome was ever ``observed``. A
        plan has ``patterns`` too. An editor with no history comes last, with no figures.
    similar
        The nearest data sets: ``dataset``, ``distance`` and the ``best`` editor there.
    features
        What was measured of the case base.
    warnings
        Reasons to doubt the advice.
    """

    ranking: pd.DataFrame
    similar: pd.DataFrame
    features: dict[str, float]
    warnings: tuple[str, ...]
    _predicted: pd.DataFrame = field(repr=False)
    _usual: str | None = field(repr=False)  # The ranked editor that is best on average.

    @property
    def best(self) -> str:
        """The name of the most promising editor."""
        return str(self.ranking["editor"].iloc[0])

    def __repr__(self) -> str:
        return f"<Recommendation: {', '.join(self.ranking['editor'][:3])}>"


@dataclass(frozen=True)
class Adviser:
    """A meta-case base, with all that is asked of it but the cases."""

    meta: MetaCaseBase
    pool: Pool
    objective: Objective
    k: int
    seed: int
    selector: str = SELECTORS[0]
    plan: bool = False

    def advise(self, cases: CaseBase) -> Recommendation:
        """Rank the pool, or the planner's workflows, for these cases. Times are left out."""
        measures = list((DEFAULTS if self.selector == "talk" else RETRIEVAL_MEASURES)[cases.task])
        measured = features_of(sample_of(cases, self.seed), self.k, self.seed, measures)
        names = measures if self.selector == "talk" else list(measured) or measures
        features = self.meta.features.reindex(columns=names)
        query = np.array([measured.get(name, np.nan) for name in names])
        near = Neighbours(features.to_numpy(), query, self.meta.datasets)
        stored = self._predictions(near, measured.get("accuracy"))
        known_as = {name: name_of(editor) for name, editor in self.pool.editors.items()}
        past = self._past_scores().reindex(columns=list(known_as.values()))
        past.columns = pd.Index(known_as)
        distances, shown, extras = near.distances, None, pd.DataFrame()
        if self.plan:
            extras = self._plans(features, pd.Series(query, names), cases.task)
            known_as = {name: name_of(get_editor(name)) for name in extras.index}
        predicted = stored.reindex(list(known_as.values())).set_axis(list(known_as))
        usual = self._usual_winner(known_as)
        scores = extras.pop("score") if self.plan else self.objective.promise(predicted, usual)
        if self.selector == "talk":
            scores, distances, shown = self._votes(features, query, past)
        ranking = predicted[["deleted", "accuracy", "loss"]].assign(
            score=scores, seconds=np.nan, observed=predicted["deleted"].notna()
        )
        ranking = ranking.assign(**{str(name): extras[name] for name in extras})
        ranking = ranking.sort_values("score", ascending=False, kind="stable")
        ranking = ranking[["score", *ranking.columns.drop("score")]].reset_index(names="editor")
        similar = self._similar(distances, past, shown)
        doubts = self._doubts(cases, near)
        return Recommendation(ranking, similar, measured, doubts, predicted, usual)

    def _usual_winner(self, known_as: dict[str, str]) -> str | None:
        figures = map(self.meta.outcomes, ("deleted", self.objective.figure))
        means = harmonic_mean(*figures).mean().reindex(list(known_as.values()))
        return list(known_as)[int(np.nanargmax(means))] if means.notna().any() else None

    def _predictions(self, near: Neighbours, accuracy: float | None) -> pd.DataFrame:
        """Predict each editor's loss against no editing, which varies less than its accuracy."""
        accuracies = self.meta.outcomes(self.objective.figure)
        whole = accuracies.reindex(columns=[BASELINE])[BASELINE].fillna(accuracies.max(axis=1))
        loss, spread = near.predict(-accuracies.sub(whole, axis=0).to_numpy())
        before = near.predict(whole.to_numpy()[:, None])[0][0]
        if accuracy is not None and not self.objective.balanced:
            before = 100 * accuracy
        deleted = near.predict(self.meta.outcomes("deleted").to_numpy())[0]
        figures = {"deleted": deleted.clip(0, 100), "accuracy": (before - loss).clip(0, 100)}
        return pd.DataFrame(figures | {"loss": loss, "spread": spread}, index=self.meta.choices)

    def _past_scores(self) -> pd.DataFrame:
        """Return how well each editor met the objective on each meta-case."""
        deleted, accuracy = map(self.meta.outcomes, ("deleted", self.objective.figure))
        if self.objective.keep is not None:
            return accuracy
        if self.objective.max_loss is not None and BASELINE in accuracy:
            excess = -accuracy.sub(accuracy[BASELINE], axis=0) - self.objective.max_loss
            return deleted.where(excess <= 0, -excess)
        return harmonic_mean(deleted, accuracy)

    def _plans(self, features: pd.DataFrame, query: pd.Series, task: str) -> pd.DataFrame:
        from metacase.planning import plan_maintenance

        past, datasets = self._past_scores(), self.meta.datasets
        plans = plan_maintenance(features, query, past, datasets, task=task, k=self.k, count=_PLANS)
        return plans.set_index("editor")

    def _votes(
        self, features: pd.DataFrame, query: Floats, past: pd.DataFrame
    ) -> tuple[pd.Series, Floats, int]:
        ran = past.notna().any(axis=1).to_numpy()
        if not ran.any():
            raise InputError("The meta-case base knows none of these editors. Run `metacbr learn`.")
        winners = past[ran].idxmax(axis=1).to_numpy()
        selector = VoteSelector(features[ran], winners, self.meta.families[ran])
        votes = pd.Series(0.0, index=past.columns).where(past.notna().any())
        for place, voter in enumerate(selector.voters(query)):
            votes[winners[voter]] += 1 + 1e-6 / 2**place  # A tie goes to the nearest.
        distances = np.full(len(past), np.inf)
        distances[ran] = selector.distances(query)
        return votes, distances, VOTERS

    def _similar(self, distances: Floats, past: pd.DataFrame, voters: int | None) -> pd.DataFrame:
        table = pd.DataFrame({"dataset": self.meta.datasets, "distance": distances})
        table = table.sort_values("distance", kind="stable")
        if voters is None:
            table = table.drop_duplicates("dataset")
            past = past.groupby(self.meta.datasets).transform("mean")
        table = table.head(voters or _SHOWN)
        rows = (past.loc[at].dropna() for at in table.index)
        best = [row.idxmax() if len(row) else None for row in rows]
        return table.assign(best=np.array(best, dtype=object)).reset_index(drop=True)

    def _doubts(self, cases: CaseBase, near: Neighbours) -> tuple[str, ...]:
        doubts, known = [], self.meta.cases
        for what, own in (("metric", cases.metric), ("k", self.k)):
            if own not in (seen := {getattr(case, what) for case in known}):
                doubts.append(
                    f"The meta-case base was built with {what} = {min(seen)}, and this run has "
                    f"{what} = {own}, so its advice may not carry over."
                )
        wider = len(cases.table.names) > 10 * max(case.attributes for case in known) > 0
        if wider or near.is_unlike_all(self.meta.families):
            doubts.append(
                "This case base is unlike everything in the meta-case base, so its advice is a "
                "guess. Trials on your own cases are the better guide."
            )
        return tuple(doubts)


def adviser_for(
    task: str,
    editors: Any,
    objective: Objective,
    k: int,
    seed: int,
    meta: Any,
    selector: str,
    plan: bool,
) -> Adviser:
    """Check the options of ``recommend`` or ``maintain``, and settle the pool."""
    k, seed = whole_number("k", k), whole_number("random_state", seed, 0)
    if selector not in SELECTORS:
        raise unknown("selector", selector, SELECTORS)
    if plan and (editors is not None or selector == "talk"):
        raise InputError("A plan makes its own shortlist. Give no editors and no selector with it.")
    base = resolve(meta, task)
    if editors is None:
        editors = TALK if selector == "talk" else _usual_pool(base, task, k)
    pool = pool_of(editors, task, k, seed, objective.balanced)
    return Adviser(base, pool, objective, k, seed, selector, plan)


def _usual_pool(meta: MetaCaseBase, task: str, k: int) -> Iterable[str]:
    """Return the installed editors that the meta-case base knows, and every plug-in."""
    suited, names = catalogue(task, k), []
    for name in meta.choices:
        try:
            pool_of(name, task, k, 0)
        except InputError:
            continue
        if name in suited or name not in BUILT_IN:
            names.append(name)
    return names + [name for name in suited if name.partition("(")[0] not in BUILT_IN]


def recommend(
    cases: CaseBase,
    editors: Any = None,
    *,
    max_loss: float | None = None,
    balanced: bool = False,
    k: int = 3,
    random_state: int = 0,
    meta: Any = None,
    selector: str = SELECTORS[0],
    plan: bool = False,
) -> Recommendation:
    """Rank editors for a case base from the meta-case base alone. Nothing is run on the cases.

    The arguments are those of ``maintain``.
    """
    check_usable(cases)
    objective = Objective(max_loss, None, balanced)
    adviser = adviser_for(cases.task, editors, objective, k, random_state, meta, selector, plan)
    advice = adviser.advise(cases)
    ranking, known = advice.ranking, adviser.pool.editors
    ranking["seconds"] = [
        float(f"{costs.expected_seconds(known.get(name) or get_editor(name), cases):.1g}")
        for name in ranking["editor"]
    ]
    warnings = [*advice.warnings, *plugin_failures().values()]
    if untried := list(ranking["editor"][ranking["score"].isna()]):
        warnings.append(
            f"The meta-case base has no outcomes for {', '.join(untried)}. `maintain` tries such "
            "editors, and `learn` adds their outcomes."
        )
    return replace(advice, warnings=tuple(warnings))
