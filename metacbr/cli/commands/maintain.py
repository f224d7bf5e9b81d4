"""choose an editor, and write a smaller case base"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import metacbr
from cbr.errors import InputError
from metacbr.cli import choosing, common, testing
from metacbr.result_text import result_lines
from metacbr.terminal import Document

if TYPE_CHECKING:
    from cbr.arrays import Mask
    from cbr.files import CaseFile
    from metacase.result import Result

_OUTPUTS = ("output", "removed", "reasons", "report", "save", "state")


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser)
    add = parser.add_argument_group("what to write").add_argument
    add("-o", "--output", required=True, metavar="OUT", help="the kept cases")
    add("--report", metavar="OUT.html", help="a page that explains the run")
    add("--save", metavar="FILE", help="a reasoner with the kept cases, for `metacbr predict`")
    add("--state", metavar="FILE", help="what `metacbr update` needs to carry on from this run")
    add("--removed", metavar="FILE", help="the deleted records")
    add("--reasons", metavar="FILE", help="why each case went, as CSV or xlsx")
    add("--force", action="store_true", help="replace existing files, though never the input")
    add("-v", "--verbose", action="store_true", help="print the trials, and the scores at other ks")
    add_goal = choosing.add_goal(parser)
    add_goal("--keep", metavar="N|P%", help="the best case base of this size")
    about = "with --no-target: keep a stand-in this close to each deleted case"
    add_goal("--within", type=float, metavar="DISTANCE", help=about)
    choosing.add_class_weights(add_goal)
    choosing.add_reasoner(parser)
    choosing.add_threshold(parser)
    add = parser.add_argument_group("how the result is checked (see --group too)").add_argument
    testing.add_test(add, "take the evidence from these labelled cases")
    add = parser.add_argument_group("cases that must stay").add_argument
    add("--pin", action="append", default=[], metavar="ID", help="a case that always stays")
    add("--pin-column", metavar="COLUMN", help="cases marked yes, true, x or 1 here always stay")
    add("--no-guards", action="store_true", help="let a class lose all its cases")
    common.add_reading(parser)
    add_more = choosing.add_candidates(parser)
    add_more("--try", dest="tries", type=int, metavar="N", help="how many; 0 trusts the ranking")
    add_more("--time-limit", type=float, metavar="SECONDS", help="plan the trials to fit")
    add_more("--retain", metavar="META", help="add the outcome to this meta-case base")
    common.add_running(parser)


def run(options: Namespace) -> Document:
    """Nothing is written until every output is ready, and then all change together."""
    from cbr.cases.stored_cases import check_can_be_saved
    from metacbr.documents import of_result, plain

    paths = _checked_outputs(options)
    pin_column = [options.pin_column] if options.pin_column else []
    file = common.load(options, ignore=options.ignore + pin_column)
    for name in {"output", "removed"} & paths.keys():
        file.check_writable(paths[name])
    if "state" in paths:
        from maintenance.online.state import Settings
        from metacbr.updating.job import check_updatable

        settings = Settings(k=options.k or 1, **choosing.threshold_of(options))
        check_updatable(file, settings, is_tuned=options.tune)
    if "save" in paths:
        check_can_be_saved(file.cases)
    result = metacbr.maintain(
        file.cases,
        keep=options.keep,
        within=options.within,
        test=testing.read_test(options, file.cases) if options.test else None,
        class_weight=common.numbers_by_name(options.class_weight, "--class-weight", "LABEL"),
        guards=not options.no_guards,
        pin=_pins(file, options),
        tries=options.tries,
        time_limit=options.time_limit,
        **choosing.arguments_of(options),
        **choosing.threshold_of(options),
    )
    _write(file, result, paths, options)
    says_how_small = options.keep is not None or options.within is not None
    curve = (
        {} if file.cases.solutions.are_present or says_how_small else {"curve": plain(result.curve)}
    )
    return {**of_result(result), **curve, "input": _summary(file, result), "written": plain(paths)}


def lines(document: Document, options: Namespace) -> Iterator[str]:
    return result_lines(document, options.verbose)


def _checked_outputs(options: Namespace) -> dict[str, Path]:
    from cbr.files import check_outputs, check_tables
    from metacase.retain.retaining import check_retainable

    paths = {name: Path(path) for name in _OUTPUTS if (path := getattr(options, name))}
    if "output" not in paths:
        raise InputError("-o needs the name of a file to write.")
    inputs = [*common.inputs_of(options), *filter(None, [options.test])]
    check_outputs(paths.values(), [*inputs, *(options.meta or [])], options.force)
    check_tables(filter(None, [options.reasons]))
    if options.retain:
        check_outputs([*paths.values(), options.retain], inputs, force=True)
        check_retainable(options.retain)
    return paths


def _summary(file: "CaseFile", result: "Result") -> Document:
    """A column that a caution is about is always named."""
    from metacbr.documents import plain

    summary, doubted = plain(file.summary), {each.column for each in result.findings}
    for column in summary["columns"]:
        column["doubted"] |= column["name"] in doubted
    return summary


def _pins(file: "CaseFile", options: Namespace) -> "Mask":
    from maintenance.guards import pinned_cases

    ids = set(map(str, file.cases.ids)) if options.pin else set()
    whole = [pin for pin in options.pin if pin in ids]  # An id may hold a comma.
    listed = common.split_commas(pin for pin in options.pin if pin not in ids)
    pinned = pinned_cases(file.cases, whole + listed)
    if options.pin_column:
        pinned |= file.marked(options.pin_column)[file.cases.rows]
    return pinned


def _write(file: "CaseFile", result: "Result", paths: dict[str, Path], options: Namespace) -> None:
    from cbr.files import table_bytes
    from cbr.reasoners.classifier import reasoner_bytes
    from cbr.runtime.storage import locked, write_together
    from metacase.base.store import with_added
    from metacase.retain.retaining import meta_case_of

    makers = {
        "output": lambda path: file.render(result.kept, path),
        "removed": lambda path: file.render(result.deleted, path),
        "reasons": lambda path: table_bytes(result.reasons(), path),
        "save": lambda path: reasoner_bytes(result.reasoner),
        "report": lambda path: _report(result, options).encode(),
    }
    outputs = {name: makers[name](path) for name, path in paths.items() if name in makers}
    if "state" in paths:
        outputs = {"state": _state(file, result, outputs, options), **outputs}
    contents = {paths[name]: content for name, content in outputs.items()}
    if not options.retain:
        write_together(contents, private_as=common.inputs_of(options))
        return
    meta_case = meta_case_of(result)
    with locked(options.retain):
        retained = with_added(options.retain, [meta_case]).to_bytes()
        write_together(contents | {Path(options.retain): retained}, common.inputs_of(options))


def _state(
    file: "CaseFile", result: "Result", outputs: dict[str, bytes], options: Namespace
) -> bytes:
    from metacbr.updating import job, writing

    reading = common.columns_of(options) | {"pin_column": options.pin_column}
    request = job.Request(reading=reading, keep=options.keep, tune=options.tune)
    return writing.bytes_beside(job.state_after(result, file, request), outputs)


def _report(result: "Result", options: Namespace) -> str:
    from metacbr.rendering.page import page_of

    reading = common.reading_of(options)
    given = {name: value for name, value in reading.items() if value not in (None, [])}
    return page_of(result, metacbr.report(result).figures, given)
