"""The candidates that a run may choose from."""

from dataclasses import replace

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from maintenance.composition import canonical
from maintenance.editor import check_task
from maintenance.guarded_editing import takes_a_size
from maintenance.registry import BUILT_IN
from maintenance.specs import EditorSpec, parse
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import (
    COMPACT,
    COMPACT_SIZES,
    TALK_EDITORS,
    Candidate,
    candidates_of,
    catalogue,
)
from metacase.options import TALK, Options
from metacase.tuning import tuned


def pool_for(cases: CaseBase, options: Options, meta: MetaCaseBase) -> list[Candidate]:
    """Return the editors asked for; or else those that the meta-case base knows, and plug-ins."""
    template = replace(options.baseline, keep=options.share_to_keep(cases))
    if options.tune:
        return list(tuned(_editors_to_tune(cases, options, template), cases))
    if options.editors is not None:
        return candidates_of(options.editors, cases.task, template)
    if options.selector == TALK:
        return candidates_of(TALK_EDITORS, cases.task, template)
    suited = list(map(parse, catalogue(cases.task, template.k)))
    edits = dict.fromkeys((each.editor, each.keep) for each in meta.candidates)
    known = [
        replace(template, editor=editor, keep=template.keep or keep)
        for editor, keep in edits
        if _can_run(editor, cases.task) and (editor in suited or _is_custom(editor))
    ]
    plug_ins = [replace(template, editor=each) for each in suited if each.name not in BUILT_IN]
    pool = list(dict.fromkeys(known + plug_ins))
    if template.keep is not None:
        pool = [replace(each, label=str(each.editor)) for each in pool if _fits_any_size(each)]
    if not pool:
        raise InputError("The meta-case base knows no editor that suits this run. Name one.")
    return pool


def _editors_to_tune(cases: CaseBase, options: Options, template: Candidate) -> list[Candidate]:
    editors = options.editors
    if editors is None:
        sizes = COMPACT_SIZES if options.max_loss is not None else ()
        editors = [COMPACT.name, *(f"compact(keep={size})" for size in sizes)]
    return candidates_of(editors, cases.task, template)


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
