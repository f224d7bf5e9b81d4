"""Documents as readable text."""

import re
import shutil
import textwrap
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cbr.files.casefile import summary_lines
from metacbr.documents import Document, headline

_MOST_ROWS = 12


def render(options: Namespace, document: Document) -> str:
    """Return what a command prints."""
    lines = [*summary_lines(document["input"]), ""] if "input" in document else []
    lines += _RENDERERS[options.command](document, options)
    for warning in document.get("warnings", []):
        lines += ["", *_wrapped(f"Note: {warning}")]
    if written := document.get("written"):
        lines += ["", f"Wrote {', '.join(written.values())}"]
    return "\n".join(map(printable, lines))


def printable(text: str) -> str:
    """Show control characters from users' files as escapes, so that a terminal cannot obey them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)


def _wrapped(text: str) -> list[str]:
    width = min(shutil.get_terminal_size((100, 0)).columns, 100)
    return textwrap.wrap(
        text, width, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
    )


def _table(
    rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str], most: int = 0
) -> list[str]:
    """Align rows. ``columns`` maps each key, or "key:title", to the format of its numbers."""
    cells = []
    for column, form in columns.items():
        key, _, title = column.partition(":")
        texts = [title or key] + [_cell(row[key], form) for row in rows[: most or None]]
        width = max(map(len, texts))
        cells.append([text.rjust(width) if form else text.ljust(width) for text in texts])
    lines = [f"  {'  '.join(row)}".rstrip() for row in zip(*cells, strict=True)]
    return lines + [f"  ... and {len(rows) - most:,} more"] * (0 < most < len(rows))


def _cell(value: Any, form: str) -> str:
    if isinstance(value, list):
        return ", ".join(_cell(each, "") for each in value)
    if value is None:
        return "-"
    return format(value, form or ".6g") if isinstance(value, float) else printable(str(value))


def _describe(document: Document, options: Namespace) -> Iterator[str]:
    rows = [dict(row) for row in document["measures"]]
    for row in rows:
        if row["value"] is None:
            row["value"] = "undefined" if row["note"].startswith("undefined") else "infinite"
    yield f"Complexity for {document['task']}, by the {document['metric']} metric"
    yield from _table(rows, {"measure": "", "value": ".6g", "harder:harder if": "", "name": ""})
    notes = [f"  {row['measure']}: {row['note']}" for row in rows if row["note"]]
    yield from ["", *notes] * bool(notes)


def _recommend(document: Document, options: Namespace) -> Iterator[str]:
    yield f"Recommended: {document['best']}"
    columns = {"editor": "", "score": ".2f" if options.plan else ".1f", "deleted:deleted %": ".1f"}
    columns |= {"accuracy:accuracy %": ".1f", "seconds": "g"}
    rows = [
        row | {"basis": "observed" if row["observed"] else "inferred"}
        for row in document["ranking"]
    ]
    if options.plan:
        rows = [row | {"patterns": "; ".join(row["patterns"])} for row in rows]
        columns |= {"basis": "", "patterns:in its favour": ""}
    yield from ["", "Predicted from the meta-case base; `metacbr maintain` tries the best few"]
    yield from _table(rows, columns, _MOST_ROWS)
    yield from ["", "Most similar case bases"]
    yield from _table(
        document["similar"], {"dataset": "", "distance": ".3f", "best:best there": ""}
    )


def _maintain(document: Document, options: Namespace) -> Iterator[str]:
    evidence = document["evidence"]
    yield from _wrapped(headline(document))
    rows = [
        {
            "when": when,
            "cases": f"{document[f'cases_{when}']:,}",
            "accuracy": evidence[when],
            "interval": "{:.1f} to {:.1f}".format(*evidence[f"{when}_interval"]),
            "error": evidence[f"error_{when}"],
        }
        for when in ("before", "after")
    ]
    columns = {"when: ": "", "cases": "s", f"accuracy:{evidence['measure']} %": ".1f"}
    columns |= {"interval:95% interval": "s"} | (
        {} if evidence["classes"] else {"error:RMSE": ".4g"}
    )
    yield from ["", f"Measured on {evidence['cases']:,} cases: {evidence['method']}"]
    yield from _table(rows, columns)
    if evidence["classes"]:
        columns = {"label:class": "", "cases_before:cases": "d", "cases_after:kept": "d"}
        columns |= {"recall_before:recall before": ".1f", "recall_after:recall after": ".1f"}
        yield from ["", *_table(evidence["classes"], columns, _MOST_ROWS)]
    if document["trials"]:
        rows = [row | {"mark": "<- chosen" * row["chosen"]} for row in document["trials"]]
        columns = {
            "editor": "",
            "deleted:deleted %": ".1f",
            "accuracy:accuracy %": ".1f",
            "loss": ".1f",
        }
        columns |= (
            {"loss_bound:cautious loss": ".1f"} if "loss_bound" in rows[0] else {"score": ".1f"}
        )
        yield from ["", "Trials (these made the choice, so they flatter it)"]
        yield from _table(rows, columns | {"mark: ": ""})
        if "loss_bound" not in rows[0] and not max(rows, key=lambda row: row["score"])["chosen"]:
            yield "  A lead within the noise does not displace the editor that usually wins."
    elif advice := document["recommendation"]:
        similar = ", ".join(each["dataset"] for each in advice["similar"])
        yield from ["", *_wrapped(f"Chosen without trials, from the similar case bases {similar}.")]
    if document["guarded"]:
        yield from ["", "Kept only by a guard"]
        yield from _table(document["guarded"], {"id": "", "label": "", "guard": ""}, _MOST_ROWS)


def _audit(document: Document, options: Namespace) -> Iterator[str]:
    cases, count, most = document["cases"], document["flagged"], max(options.top, 1)
    yield (
        f"{count:,} of {len(cases):,} cases may be mislabelled (a score of "
        f"{document['cut_off']:.2f} or more)"
    )
    rows = [
        row | {"evidence": [f"{a} ({_cell(b, '')})" for a, b in zip(*pair, strict=True)]}
        for row in cases[:count]
        for pair in [(row["neighbours"], row["neighbour_labels"])]
    ]
    columns = {"id": "", "score": ".2f", "label": "", "suggested": "", "evidence:neighbours": ""}
    yield from _table(rows, columns, most) if rows else []
    groups: dict[int, dict[str, Any]] = {}
    for row in document["duplicates"]:
        kind = "conflicting" if row["conflicting"] else "same label"
        group = groups.setdefault(row["group"], {"kind": kind, "size": 0, "cases": []})
        group["size"] += 1
        if group["size"] <= 9:
            group["cases"].append(f"{row['id']} ({row['label']})" if group["size"] < 9 else "...")
    rows = sorted(groups.values(), key=lambda group: group["kind"])
    conflicting = sum(group["kind"] == "conflicting" for group in rows)
    yield from ["", f"Groups of duplicates: {len(rows):,}, of which {conflicting:,} conflicting"]
    yield from _table(rows, {"kind": "", "size": "d", "cases": ""}, most) if rows else []
    if not any(column["use"] == "id" for column in document["input"]["columns"]):
        yield from ["", "With no id column, a case goes by its position, counting from 0."]


def _learn(document: Document, options: Namespace) -> Iterator[str]:
    yield (
        f"{document['output']} holds {document['meta_cases']:,} meta-cases, from "
        f"{document['datasets']:,} data sets and {len(document['editors'])} editors."
    )
    yield f"Use it with: metacbr maintain FILE -o OUT --meta {document['output']}"
    for name, failure in document["failures"].items():
        yield from _wrapped(f"Failed on {name}: {failure}")


def _editors(document: Document, options: Namespace) -> Iterator[str]:
    width = max(len(row["name"]) for row in document["editors"])
    for row in document["editors"]:
        facts = [row["source"], ", ".join(f"{k}={v}" for k, v in row["parameters"].items())]
        facts += [
            "1-NN only" * row["only_1nn"],
            f"{row['tasks'][0]} only" * (len(row["tasks"]) == 1),
        ]
        yield f"{row['name']:{width}}  {row['purpose']}"
        if any(facts):
            yield f"{'':{width}}    {'; '.join(filter(None, facts))}"
    yield ""
    yield "renn means renn_batch. Compose editors as bbnr+crr, any(enn,tomek), majority(a,b,c) or"
    yield "all(a,b), and give parameters as compact(keep=10%). Quote brackets in a shell."


_RENDERERS = {
    "describe": _describe,
    "recommend": _recommend,
    "maintain": _maintain,
    "audit": _audit,
    "learn": _learn,
    "editors": _editors,
}
