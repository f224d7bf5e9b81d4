"""apply a reviewed audit to a copy of the case base"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from metacbr.cli import common
from metacbr.terminal import MOST_ROWS, Document, brief, table

_OPTIMISM = (
    "Accuracy measured on the new file will look better than it is, since the cases that were "
    "hardest to get right now agree with their neighbours or are gone. To see whether it really "
    "is better, give maintain --test with cases that the audit never saw."
)


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser)
    add = parser.add_argument
    add(
        "reviewed",
        metavar="REVIEWED",
        help="from audit or conflicts, marked keep, relabel (as suggested), delete, or a label",
    )
    add("-o", "--output", metavar="OUT", required=True, help="the mended copy")
    add("--force", action="store_true", help="replace an existing file, though never an input")
    add("--json", action="store_true", help="print one JSON document")
    common.add_reading(parser)


def run(options: Namespace) -> Document:
    from cbr.files import check_outputs
    from cbr.runtime.storage import write_atomically
    from maintenance.diagnosis.reviews import read_review
    from metacbr.documents import plain

    check_outputs([options.output], [*common.inputs_of(options), options.reviewed], options.force)
    file = common.load(options)
    review, cases = read_review(options.reviewed, file), file.cases
    staying = [row for row in range(file.summary["cases"]) if row not in review.deleted]
    content = file.render(staying, options.output, review.relabelled)
    write_atomically(options.output, content, common.inputs_of(options))

    def about(row: int) -> Document:
        at = cases.rows.searchsorted(row)
        return {
            "row": row,
            "id": cases.ids[at],
            "label": cases.solutions.shown(cases.labels[[at]])[0],
        }

    relabelled = sorted(review.relabelled.items())
    return plain(
        {
            "input": file.summary,
            "relabelled": [about(row) | {"new_label": label} for row, label in relabelled],
            "deleted": [about(row) for row in sorted(review.deleted)],
            "kept": [about(row) for row in sorted(review.kept)],
            "cases_after": len(staying),
            "warnings": review.warnings + [_OPTIMISM] * bool(review.relabelled or review.deleted),
            "written": {"output": options.output},
        }
    )


def lines(document: Document, options: Namespace) -> Iterator[str]:
    relabelled, deleted = document["relabelled"], document["deleted"]
    yield (
        f"Relabelled {len(relabelled):,}, deleted {len(deleted):,} and confirmed "
        f"{len(document['kept']):,}; the copy has {document['cases_after']:,} cases"
    )
    if rows := relabelled + [row | {"new_label": "(deleted)"} for row in deleted]:
        rows = [row | {key: brief(row[key]) for key in ("label", "new_label")} for row in rows]
        yield from table(rows, {"id": "", "label:was": "", "new_label:now": ""}, MOST_ROWS)
