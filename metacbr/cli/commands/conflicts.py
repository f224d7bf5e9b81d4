"""find near-identical problems whose solutions disagree"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import metacbr
from metacbr.cli import common
from metacbr.terminal import Document, brief, wrapped


def add_arguments(parser: ArgumentParser) -> None:
    common.add_listing(parser, "both cases of each pair, to review; CSV or xlsx")


def run(options: Namespace) -> Document:
    from maintenance.diagnosis.reviews import conflicts_for_review
    from metacbr.documents import plain

    file = common.load_for_listing(options)
    pairs = metacbr.conflicts(file.cases, options.within)
    about = {"input": file.summary, "within": pairs.attrs["within"], "conflicts": pairs}
    written = common.write_listing(conflicts_for_review(file, pairs), options)
    return plain(about | {"written": written})


def lines(document: Document, options: Namespace) -> Iterator[str]:
    pairs, most = document["conflicts"], max(options.top, 1)
    yield f"Pairs in conflict (within a distance of {document['within']:g}): {len(pairs):,}"
    for pair in pairs[:most]:
        yield ""
        for side in ("", "other_"):
            problem = f"{brief(pair[f'{side}text'])} -> " if "text" in pair else ""
            yield f"  {brief(pair[f'{side}id'])}: {problem}{brief(pair[f'{side}label'])}"
    if len(pairs) > most:
        yield f"  ... and {len(pairs) - most:,} more"
    if options.output and pairs:
        yield ""
        yield from wrapped(
            f"To settle them, write keep, relabel or delete in the column 'decision' of "
            f"{options.output}, and give that file to metacbr apply."
        )
