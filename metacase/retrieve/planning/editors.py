"""The meta-miner applied to maintenance: editors as operators, and plans as editors' names."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.errors import InputError, unknown, whole_number
from cbr.solutions import SCALAR_TASKS
from maintenance.chains import steps_of
from maintenance.composition import get_editor
from maintenance.editor import SHARED_PARAMETERS, name_of
from maintenance.editors.sampling import KeepAll
from maintenance.ontology import MAINTENANCE, editor_operator
from maintenance.registry import BUILT_IN, EDITORS, default_editors
from maintenance.specs import RULES, SEQUENCE, EditorSpec, parse
from metacase.retrieve.planning.experience import Experience
from metacase.retrieve.planning.miner import Method, best_plans
from metacase.retrieve.planning.patterns import Patterns
from metacase.retrieve.planning.search import Domain, Workflow, name_of_workflow

# The winner on unseen families: see docs/results/selectors.md.
METHOD = Method("blended")


def plan_maintenance(
    features: pd.DataFrame,
    query: pd.Series,
    performance: pd.DataFrame,
    datasets: Array,
    *,
    task: str,
    k: int,
    count: int,
) -> pd.DataFrame:
    """Return the best ``count`` valid workflows for a case base whose measures are ``query``.

    ``features`` and ``performance`` have one row for each meta-case, whose data set is named in
    ``datasets``. ``performance`` has one column for each editor: higher is better, and NaN is
    not run. Columns that are no workflow of installed editors are left out.

    The result has the columns ``editor``, ``score``, ``observed`` and ``patterns``, best first.
    """
    domain, count = maintenance_domain(task, k), whole_number("count", count)
    columns = _columns_by_workflow(performance.dropna(axis=1, how="all").columns)
    if len(columns) < 2:
        raise InputError(
            "Planning needs outcomes for at least two editors, committees aside, and the meta-case "
            f"base has {len(columns)}. Add more with `metacbr learn`."
        )
    outcomes = np.column_stack([performance[names].mean(axis=1) for names in columns.values()])
    experience = Experience(features.to_numpy(float), outcomes, datasets)
    measures = query.reindex(features.columns).to_numpy(float)
    plans = best_plans(domain, METHOD.scorer(Patterns(list(columns)), experience, measures), count)
    names = editor_names([plan.steps for plan in plans])
    rows = [
        (name, plan.score, plan.observed, plan.patterns)
        for name, plan in zip(names, plans, strict=True)
    ]
    return pd.DataFrame(rows, columns=["editor", "score", "observed", "patterns"])


def maintenance_domain(task: str, k: int) -> Domain:
    """Return the registered editors that suit the task and k, as operators."""
    if task not in SCALAR_TASKS:
        raise unknown("task", task, SCALAR_TASKS)
    k = whole_number("k", k)
    suited = [
        workflow_of(name)
        for name, editor in default_editors().items()
        if task in editor.tasks and (k == 1 or not editor.only_1nn)
    ]
    return Domain(MAINTENANCE, tuple(steps[0] for steps in suited if len(steps) == 1))


def editor_names(workflows: Iterable[Workflow]) -> list[str]:
    """Return names that ``get_editor`` takes; a published pair, such as icf, goes by its own."""
    published = {workflow_of(name): name for name in BUILT_IN}
    return [published.get(steps) or name_of_workflow(steps) for steps in workflows]


def workflow_of(editor: str | EditorSpec) -> Workflow:
    """Return the steps of an editor, with published pairs expanded and ``none`` left out.

    A step with parameters, such as ``compact(keep=5%)``, is another operator of the same kind.
    """
    spec = parse(editor) if isinstance(editor, str) else editor
    if spec.name == SEQUENCE:
        return tuple(step for part in spec.parts for step in workflow_of(part))
    if spec.name in RULES or spec.settings.keys() & SHARED_PARAMETERS:
        raise InputError("A workflow is a sequence of editors that share k, metric and seed.")
    built = get_editor(spec.name, **spec.settings)
    if spec.name in EDITORS.everything().keys() - BUILT_IN:
        # A plug-in is one step, whatever it is made of: its parts may have no names.
        return (editor_operator(str(spec), type(built)),)
    steps = [step for step in steps_of(built) if not isinstance(step, KeepAll)]
    return tuple(editor_operator(name_of(step), type(step)) for step in steps)


def _columns_by_workflow(editors: Iterable[str | EditorSpec]) -> dict[Workflow, list[object]]:
    columns: dict[Workflow, list[object]] = {}
    for editor in editors:
        try:
            steps = workflow_of(editor)
        except InputError:
            continue
        if steps:
            columns.setdefault(steps, []).append(editor)
    return columns
