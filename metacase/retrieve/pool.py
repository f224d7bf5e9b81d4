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
from metacase.candidates import CAREFUL, COMPACT, TALK_EDITORS, Candidate, candidates_of, catalogue
from metacase.careful import at_every_size, careful_editors
from metacase.options import TALK, Options
from metacase.tuning import tuned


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
    how = {"guards": options.guards, "is_alone": options.editors is not None}
    sized = [each for candidate in pool for each in at_every_size(candidate, cases, **how)]
    if not options.tune:
        others = [each for each in pool if not each.lacks_a_size]
        return list(dict.fromkeys(sized + others)) or pool
    # Fewer voters would spoil the order of the scores, so only the smallest sets try those.
    own_size = [each for each in pool if not each.starts_from_all]
    return [*tuned(own_size, cases, options.k), *tuned(sized, cases, options.baseline.k)]


def _known(
    cases: CaseBase, options: Options, meta: MetaCaseBase, template: Candidate
) -> list[Candidate]:
    suited = list(map(parse, catalogue(cases.task, template.k)))
    edits = dict.fromkeys((each.editor, each.keep) for each in meta.candidates)
    pool = [
        replace(template, editor=editor, keep=template.keep or keep)
        for editor, keep in edits
        if _can_run(editor, cases.task) and (editor in suited or _is_custom(editor))
    ]
    pool = [each for each in pool if each.editor not in CAREFUL]
    if options.objective.keeps_limits:  # The careful editors do what ours do, at every size.
        pool = [each for each in pool if not (each.offers_sizes and each.editor.name in BUILT_IN)]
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
