"""learn from a file of new cases, and carry on what maintain began"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cbr.errors import InputError
from metacbr.cli import choosing, common
from metacbr.terminal import Document, wrapped

if TYPE_CHECKING:
    from metacbr.updating.job import Request

_OUTPUTS = ("output", "changes", "report", "save")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("state", metavar="STATE", help="the state file; the first call makes it")
    parser.add_argument("file", metavar="FILE", nargs="?", help="the new cases, with their labels")
    add = parser.add_argument_group("what to write").add_argument
    add("-o", "--output", required=True, metavar="OUT", help="the kept cases")
    add("--report", metavar="OUT.html", help="a page with accuracy, size and measures over time")
    add("--changes", metavar="FILE", help="which cases were added and retired, and why")
    add("--save", metavar="FILE", help="the reasoner, for metacbr predict")
    add("--force", action="store_true", help="replace files that update did not write")
    add_goal = choosing.add_goal(parser)
    add_goal("--keep", metavar="N", help="the most cases to serve (default: as the aim needs)")
    choosing.add_class_weights(add_goal)
    choosing.add_reasoner(parser)
    choosing.add_threshold(parser)
    parser.set_defaults(vote=None)  # The state remembers what is not given.
    add = parser.add_argument_group("what must stay").add_argument
    add("--memory", type=int, metavar="N", help="the most cases to remember as evidence")
    add("--pin", action="append", default=[], metavar="ID", help="a case that always stays")
    add("--no-guards", action="store_true", help="let a class lose all its cases")
    add = parser.add_argument_group("corrections, made before FILE is learned").add_argument
    add("--retract", action="append", default=[], metavar="ID", help="forget a case; repeatable")
    add("--relabel", action="append", default=[], metavar="ID=LABEL", help="correct a label")
    add("--rescale", action="store_true", help="fit the scaling to the remembered cases")
    add("--again", action="store_true", help="learn FILE although the same cases came before")
    common.add_reading(parser)
    common.add_running(parser, seed=None)


def run(options: Namespace) -> Document:
    """The lock is held from reading the state to writing it, so two runs take turns."""
    from cbr.files import check_outputs, check_tables
    from cbr.runtime.storage import locked
    from maintenance.online.state_file import read_state
    from metacbr.documents import plain
    from metacbr.updating import job, writing

    if not (options.state and options.output):
        raise InputError("STATE and -o each need the name of a file.")
    state_path, request = Path(options.state), _request(options)
    paths = {name: Path(path) for name in _OUTPUTS if (path := getattr(options, name))}
    check_outputs([state_path, *paths.values()], common.inputs_of(options), force=True)
    check_tables([paths["changes"]] if "changes" in paths else [])
    with locked(state_path):
        state = read_state(state_path) if state_path.exists() else None
        if not options.force:
            writing.check_replaceable(paths, state)
        output = paths["output"]
        outcome = job.go_on(state, request, output) if state else job.start(request, output)
        written = writing.write_outcome(outcome, state_path, paths, common.inputs_of(options))
    return {**outcome.document(), "written": plain(written)}


def lines(document: Document, options: Namespace) -> Iterator[str]:
    if "input" not in document:
        yield document["health"]["headline"]
        for detail in document["health"]["details"]:
            yield from wrapped(detail)
    if batch := document["batch"]:
        yield _about_the_batch(batch)
    if document["repeats"]:
        yield f"These cases came before, as batch {document['repeats']}, so nothing was learned."
        yield "If they really are new cases, give --again."
    for kind in ("added", "retired"):
        if reasons := document[kind]:
            yield f"{kind.capitalize()} {sum(reasons.values()):,}:"
            yield from (f"  {count:6,}  {reason}" for reason, count in reasons.items())
    if not document["changes"]:
        yield "The kept cases are the same as before."
    yield (
        f"Kept {document['kept']:,} cases, by the policy {document['policy']!r}. The state "
        f"remembers {document['remembered']:,} of the {document['seen']:,} so far."
    )
    if document["threshold"] is not None:
        yield f"A query is answered from a similarity of at least {document['threshold']:g}."
    if "input" in document and document["needs_saving"] and not options.save:
        yield "They are chosen for the scaling in the state. --save writes a reasoner that has it."


def _about_the_batch(batch: Document) -> str:
    unlabelled = f", of which {batch['unlabelled']:,} had no label and were passed over"
    return (
        f"Batch {batch['batch']}, {batch['name']}: {batch['cases']:,} "
        f"case{'s' * (batch['cases'] != 1)}{unlabelled * bool(batch['unlabelled'])}."
    )


def _request(options: Namespace) -> "Request":
    from metacbr.updating.job import Request

    settings = {
        **{
            name: getattr(options, name) for name in ("memory", "k", "vote", "reasoner", "max_loss")
        },
        **{name: getattr(options, name) or None for name in ("balanced", "aggressive")},
        **choosing.threshold_of(options),
        "class_weight": common.numbers_by_name(options.class_weight, "--class-weight", "LABEL"),
        "random_state": options.seed,
        "guards": False if options.no_guards else None,
    }
    if malformed := [each for each in options.relabel if "=" not in each]:
        raise InputError(f"Write --relabel as ID=LABEL, not {malformed[0]!r}.")
    return Request(
        file=Path(options.file) if options.file else None,
        keep=options.keep,
        settings={name: value for name, value in settings.items() if value is not None},
        reading=common.columns_of(options),
        layout=common.layout_of(options),
        tune=options.tune,
        again=options.again,
        pin=options.pin,
        retract=options.retract,
        relabel=dict(each.split("=", 1) for each in options.relabel),
        rescale=options.rescale,
    )
