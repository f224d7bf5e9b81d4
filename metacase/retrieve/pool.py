"""The candidates that a run may choose from."""

from dataclasses import replace

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from maintenance.composition import canonical
from maintenance.editor import check_task
from maintenance.guarded_editing import takes_a_size
from maintenance.guards import class_floor
from maintenance.registry import BUILT_IN
from maintenance.specs import EditorSpec, parse
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import (
    COMPACT,
    FAIR_COMPACT,
    FAITHFUL,
    TALK_EDITORS,
    Candidate,
    candidates_of,
    catalogue,
)
from metacase.options import TALK, Options
from metacase.tuning import tuned

# Percentages of the cases, for a size that trials choose. A search that adds cases stops early.
_SIZES = (0.5, 1, 2, 3.5, 6, 10, 15, 22, 33, 50, 70, 85)
_MOST_ADDED, _MOST_ADDED_WHEN_LARGE, _LARGE = 33, 15, 3000
_LEAST_PERCENT_WHEN_SMALL, _LEAST_KEPT = 2, 8


def pool_for(cases: CaseBase, options: Options, meta: MetaCaseBase) -> list[Candidate]:
    """Return the editors asked for; or else those that the meta-case base knows, and plug-ins."""
    template = replace(options.baseline, keep=options.share_to_keep(cases))
    if options.editors is not None:
        pool = candidates_of(options.editors, cases.task, template)
    elif options.tune:
        careful = options.objective.avoids_harm
        pool = careful_editors(cases, template) if careful else [replace(template, editor=COMPACT)]
    elif options.selector == TALK:
        pool = candidates_of(TALK_EDITORS, cases.task, template)
    else:
        pool = _known(cases, options, meta, template)
    if not options.objective.keeps_limits:
        return list(tuned(pool, cases, options.k)) if options.tune else pool
    sized = [each for candidate in pool for each in at_every_size(candidate, cases, options)]
    if not options.tune:
        others = [each for each in pool if not _has_no_size(each)]
        return list(dict.fromkeys(sized + others)) or pool
    # Fewer voters would spoil the order of the scores, so only the smallest sets try those.
    own_size = [each for each in pool if not each.starts_from_all]
    return [*tuned(own_size, cases, options.k), *tuned(sized, cases, options.baseline.k)]


def at_every_size(candidate: Candidate, cases: CaseBase, options: Options) -> list[Candidate]:
    """Return a candidate at each size that is worth a trial, if it offers sizes and has none."""
    if not _has_no_size(candidate):
        return []
    is_large = len(cases) > _LARGE
    floor = class_floor(candidate.k) if options.guards else 0
    least = 100 * max(np.minimum(cases.class_sizes, floor).sum(), _LEAST_KEPT) / len(cases)
    least = least if is_large else max(least, _LEAST_PERCENT_WHEN_SMALL)
    most = _MOST_ADDED_WHEN_LARGE if is_large else _MOST_ADDED
    if candidate.starts_from_all or options.editors is not None:
        most = 100
    return [
        replace(candidate, keep=size / 100, label="") for size in _SIZES if least <= size <= most
    ]


def _has_no_size(candidate: Candidate) -> bool:
    return candidate.offers_sizes and not (candidate.keep or "keep" in candidate.editor.settings)


def careful_editors(cases: CaseBase, template: Candidate) -> list[Candidate]:
    """Return our editors that hold each class's share of the answers."""
    adding = FAIR_COMPACT if cases.solutions.has_classes else COMPACT
    suited = [each for each in (adding, FAITHFUL) if _can_run(each, cases.task)]
    return [replace(template, editor=each) for each in suited]


def _known(
    cases: CaseBase, options: Options, meta: MetaCaseBase, template: Candidate
) -> list[Candidate]:
    suited = list(map(parse, catalogue(cases.task, template.k)))
    edits = dict.fromkeys((each.editor, each.keep) for each in meta.candidates)
    pool = [
        replace(template, editor=editor, keep=template.keep or keep)
        for editor, keep in edits
        if _can_run(editor, cases.task) and (editor in suited or _is_custom(editor))
        if editor not in (FAIR_COMPACT, FAITHFUL)
    ]
    if options.objective.keeps_limits:  # The careful editors do what compact does, at every size.
        pool = [each for each in pool if each.method.editor != COMPACT]
    pool += [replace(template, editor=each) for each in suited if each.name not in BUILT_IN]
    if options.objective.avoids_harm:
        pool = careful_editors(cases, template) + pool
    pool = list(dict.fromkeys(pool))
    if template.keep is not None:
        pool = [replace(each, label=str(each.editor)) for each in pool if _fits_any_size(each)]
    if not pool:
        raise InputError("The meta-case base knows no editor that suits this run. Name one.")
    return pool


def _can_run(editor: EditorSpec, task: str) -> bool:
    try:
        check_task(Candidate(editor=canonical(editor)).build(), task)
    except InputError:
        return False
    return True


def _is_custom(editor: EditorSpec) -> bool:
    """Say whether someone composed the editor, or set its parameters."""
    return bool(editor.parts or editor.parameters)


def _fits_any_size(candidate: Candidate) -> bool:
    """Say whether the editor can be asked for a size, or is one that the user brought."""
    editor = candidate.editor
    has_a_size = any("keep" in step.settings for step in (editor, *editor.parts))
    is_the_users = _is_custom(editor) or editor.name not in BUILT_IN
    return not has_a_size and (is_the_users or takes_a_size(candidate.build()))
