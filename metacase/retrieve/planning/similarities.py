"""Planning a similarity too: how attributes are compared, then how they are weighed, then edits."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.similarity.learned import COSINE, Similarity
from cbr.similarity.registry import BUILT_IN, EQUAL, PROJECTION
from maintenance.ontology import MAINTENANCE, Operator
from maintenance.specs import parse
from metacase.candidates import Candidate
from metacase.retrieve.planning.editors import METHOD, editor_names, maintenance_domain, workflow_of
from metacase.retrieve.planning.experience import Experience
from metacase.retrieve.planning.miner import best_plans
from metacase.retrieve.planning.patterns import Patterns
from metacase.retrieve.planning.search import Domain, Workflow
from metacase.tuning import similarities_for

_WAYS = ("range", "robust", "rank", "euclidean", "manhattan", COSINE, "overlap", "differences")
_COMPARED, _WEIGHED, _EDITED = "compared", "weighed", "edited"

TUNING = replace(
    MAINTENANCE,
    parents={
        **MAINTENANCE.parents,
        **dict.fromkeys(["comparison", "learning"]),
        **dict.fromkeys(_WAYS, "comparison"),
        **dict.fromkeys(["weighting", PROJECTION], "learning"),
    },
    facts=MAINTENANCE.facts | {_COMPARED, _WEIGHED, _EDITED},
    goal=frozenset({_EDITED}),
)


def plan_tuning(
    features: pd.DataFrame,
    query: pd.Series,
    performance: pd.DataFrame,
    datasets: Array,
    *,
    cases: CaseBase,
    count: int,
) -> pd.DataFrame:
    """As ``plan_maintenance``, with a column ``similarity``. ``performance`` is by candidate."""
    similarities = [each for each in similarities_for(cases) if each is not None]
    comparisons = {_comparison(each): replace(each, learner=EQUAL) for each in similarities}
    learners = {_learner(each): each.learner for each in similarities if each.learner != EQUAL}
    editors = _as_edits(maintenance_domain(cases.task, 3).operators)
    domain = Domain(TUNING, (*comparisons, *learners, *editors), depth=4)

    columns: dict[Workflow, list[Candidate]] = {}
    for candidate in performance.dropna(axis=1, how="all").columns.to_numpy():
        if steps := _workflow(candidate):
            columns.setdefault(steps, []).append(candidate)
    if len(columns) < 2:
        raise InputError("Planning needs the outcomes of two editors or more. Run `metacbr learn`.")
    outcomes = np.column_stack([performance[each].max(axis=1) for each in columns.values()])
    experience = Experience(features.to_numpy(float), outcomes, datasets)
    measures = query.reindex(features.columns).to_numpy(float)
    form = METHOD.scorer(Patterns(list(columns)), experience, measures)

    rows: dict[object, tuple[object, ...]] = {}
    for plan in best_plans(domain, form, 3 * count):
        similarity = comparisons.get(plan.steps[0])
        if similarity and plan.steps[1] in learners:
            similarity = replace(similarity, learner=learners[plan.steps[1]])
        if similarity is None or _is_possible(similarity):
            edits = tuple(_as_editor(step) for step in plan.steps if _EDITED in step.adds)
            key = similarity, parse(editor_names([edits])[0])
            rows.setdefault(key, (*key, plan.score, plan.observed, plan.patterns))
    names = ["similarity", "editor", "score", "observed", "patterns"]
    return pd.DataFrame(list(rows.values())[:count], columns=names)


def _comparison(similarity: Similarity) -> Operator:
    ways = [similarity.scaling, similarity.norm, similarity.categories]
    return TUNING.operator(
        str(replace(similarity, learner=EQUAL)),
        [COSINE] if similarity.norm == COSINE else ways,
        forbids={_COMPARED, _EDITED},
        adds={_COMPARED},
    )


def _learner(similarity: Similarity) -> Operator:
    return TUNING.operator(
        similarity.learner,
        [PROJECTION if similarity.learner == PROJECTION else "weighting"],
        requires={_COMPARED},
        forbids={_WEIGHED, _EDITED},
        adds={_WEIGHED},
    )


def _is_possible(similarity: Similarity) -> bool:
    """Cosine goes only with a projection, and a user's learner only with plain HEOM."""
    if similarity.learner not in BUILT_IN:
        return similarity == Similarity(learner=similarity.learner)
    if similarity.learner == PROJECTION:
        return similarity.norm != "manhattan" and (
            similarity.norm == COSINE or similarity.categories == "differences"
        )
    return similarity.norm != COSINE


def _as_edits(steps: Iterable[Operator]) -> Workflow:
    return tuple(replace(step, adds=step.adds | {_EDITED}) for step in steps)


def _as_editor(step: Operator) -> Operator:
    return replace(step, adds=step.adds - {_EDITED})


def _workflow(candidate: Candidate) -> Workflow:
    """Return a known candidate's steps, or none if it edits nothing or is no sequence."""
    try:
        edits, similarity = _as_edits(workflow_of(candidate.editor)), candidate.similarity
    except InputError:
        return ()
    if similarity is None or not edits:
        return edits
    weighing = () if similarity.learner == EQUAL else (_learner(similarity),)
    return (_comparison(similarity), *weighing, *edits)
