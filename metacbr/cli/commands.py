"""What each command does. Each returns the document that is printed."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import metacbr
from cbr.errors import InputError
from cbr.files import CaseFile, check_outputs, table_bytes
from cbr.files.grid import shown
from cbr.storage import write_atomically
from metacbr import documents
from metacbr.documents import Document, plain

_MARKS = dict.fromkeys(["1", "1.0", "x", "y", "yes", "t", "true"], True)
_MARKS |= dict.fromkeys(["", "?", "0", "0.0", "n", "no", "f", "false"], False)


def describe(options: Namespace) -> Document:
    """Measure a file's cases."""
    file, keys = _load(options), _split(options.measure or [])
    measures = "all" if "all" in keys else keys or None
    table = metacbr.describe(file.cases, measures, options.seed, overlap=options.overlap)
    about = {"input": file.summary, "task": options.task, "metric": options.metric}
    return plain(about | {"measures": table.reset_index()})


def recommend(options: Namespace) -> Document:
    """Rank editors for a file's cases."""
    file = _load(options)
    advice = metacbr.recommend(file.cases, options.editor, **_choice(options))
    return {"input": plain(file.summary), **documents.of_recommendation(advice)}


def maintain(options: Namespace) -> Document:
    """Maintain a file's cases. Nothing is written until every output is ready."""
    named = ("output", "removed", "reasons", "report")
    paths = {name: Path(path) for name in named if (path := getattr(options, name))}
    if "output" not in paths:
        raise InputError("-o needs the name of a file to write.")
    inputs, retained = (
        [options.file, *(options.meta or [])],
        [options.retain] * bool(options.retain),
    )
    check_outputs(paths.values(), inputs, options.force)
    check_outputs([*paths.values(), *retained], [options.file], force=True)
    file = _load(options, also_ignore=options.pin_column)
    for name in {"output", "removed"} & paths.keys():
        file._converts_to(paths[name])
    result = metacbr.maintain(
        file.cases,
        options.editor,
        keep=options.keep,
        guards=not options.no_guards,
        pin=_pins(file, options),
        tries=options.tries,
        retain=options.retain,
        time_limit=options.time_limit,
        **_choice(options),
    )
    makers = {
        "output": lambda path: file._render(result.kept, path),
        "removed": lambda path: file._render(result.deleted, path),
        "reasons": lambda path: table_bytes(result.reasons(), path),
        "report": lambda path: _report(result, options).encode(),
    }
    for path, content in {path: makers[name](path) for name, path in paths.items()}.items():
        write_atomically(path, content)
    return {**documents.of_result(result), "input": plain(file.summary), "written": plain(paths)}


def audit(options: Namespace) -> Document:
    """Look for wrong labels and duplicates in a file."""
    check_outputs([options.output] * bool(options.output), [options.file], options.force)
    file = _load(options)
    table = metacbr.audit(file.cases, options.seed)
    if options.output:
        write_atomically(options.output, table_bytes(table, options.output))
    found = {"cut_off": table.attrs["cut_off"], "flagged": table["flagged"].sum(), "cases": table}
    found["written"] = {"output": options.output} if options.output else {}
    return plain({"input": file.summary, **found, "duplicates": metacbr.duplicates(file.cases)})


def learn(options: Namespace) -> Document:
    """Build a meta-case base, or add to one."""
    check_outputs([options.output], options.files, force=True)
    settings = {name: getattr(options, name) for name in ("splits", "max_rows", "k", "scheduler")}
    learned = metacbr.learn(
        options.files,
        options.output,
        options.editor,
        random_state=options.seed,
        jobs=options.jobs,
        **settings,
        **_reading(options),
    )
    return {
        "output": options.output,
        "meta_cases": len(learned.base),
        "datasets": len(set(learned.base.datasets)),
        "editors": learned.base.choices,
        "failures": learned.failures,
    }


def editors(options: Namespace) -> Document:
    """List the editors, and the plug-ins that could not be loaded."""
    from maintenance.registry import plugin_failures

    table = metacbr.list_editors().reset_index()
    return plain({"editors": table, "warnings": list(plugin_failures().values())})


def _split(names: list[str]) -> list[str]:
    return [part.strip() for name in names for part in name.split(",")]


def _reading(options: Namespace) -> dict[str, Any]:
    names = ["target", "task", "id", "ignore", "nominal", "encoding", "separator", "decimal"]
    reading = {name: getattr(options, name) for name in [*names, "header", "sheet", "tolerance"]}
    weights = {}
    for setting in options.weight:
        column, _, weight = setting.rpartition("=")
        try:
            weights[column] = float(weight)
        except ValueError as error:
            raise InputError(f"Write --weight as COLUMN=NUMBER, not {setting!r}.") from error
    return reading | {"metric": options.metric, "weights": weights or None}


def _load(options: Namespace, also_ignore: str | None = None) -> CaseFile:
    reading = _reading(options)
    reading["ignore"] = reading["ignore"] + [also_ignore] * bool(also_ignore)
    return metacbr.load(options.file, **reading)


def _choice(options: Namespace) -> dict[str, Any]:
    names = ("max_loss", "balanced", "k", "meta", "selector", "plan")
    return {name: getattr(options, name) for name in names} | {"random_state": options.seed}


def _pins(file: CaseFile, options: Namespace) -> Any:
    from metacase.maintaining import pinned_cases

    ids = set(map(str, file.cases.ids))
    named = [each for pin in options.pin for each in ([pin] if pin in ids else _split([pin]))]
    pinned = pinned_cases(file.cases, named)
    if options.pin_column:
        marks = [(cell or "").strip().lower() for cell in file._cells(options.pin_column)]
        if strays := [mark for mark in marks if mark not in _MARKS]:
            raise InputError(
                f"The pin column has {shown(strays[0])} at "
                f"{file._grid.place(marks.index(strays[0]))}. Mark cases with yes, true, x or 1, "
                "and the others with no, false, 0 or nothing."
            )
        pinned |= [_MARKS[marks[row]] for row in file.cases.rows]
    return pinned


def _report(result: Any, options: Namespace) -> str:
    from metacbr.reporting.page import page_of

    reading = {name: value for name, value in _reading(options).items() if value not in (None, [])}
    return page_of(metacbr.report(result), reading)
