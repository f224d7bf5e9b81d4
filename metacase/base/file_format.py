"""The JSON of a meta-case base, and the upgrade from its first version."""

import dataclasses
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from cbr.errors import InputError
from cbr.runtime.storage import FilePath
from cbr.similarity.learned import Similarity
from maintenance.specs import EditorSpec, parse
from metacase.candidates import Candidate

FORMAT, VERSION = "metacbr meta-case base", 2
_CANDIDATE_FIELDS = [each.name for each in dataclasses.fields(Candidate) if each.compare]

Document: TypeAlias = dict[str, Any]


@contextmanager
def opened(path: FilePath) -> Iterator[Document]:
    """Yield a file's content. A fault in it, here or in the block, becomes one clear error."""
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != FORMAT:
            raise ValueError("it has another format")
        if document["version"] > VERSION:
            raise InputError(
                f"{path} is a meta-case base of version {document['version']}, and this metacbr "
                f"reads up to {VERSION}. Upgrade metacbr."
            )
        yield document
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a meta-case base, or is damaged ({type(error).__name__}: {error}). "
            "Make one with `metacbr learn`."
        ) from error


def to_bytes(document: Document) -> bytes:
    """Return a document with one candidate or meta-case on each line."""

    def dumps(content: object) -> str:
        return json.dumps(content, allow_nan=False, separators=(",", ":"))

    long = ("candidates", "cases")
    head = dumps({key: value for key, value in document.items() if key not in long})
    lists = [f'"{key}":[\n' + ",\n".join(map(dumps, document[key])) + "\n]" for key in long]
    return f"{head[:-1]},{','.join(lists)}}}\n".encode()


def encode(cases: Sequence[Document], settings: Mapping[str, int]) -> Document:
    """Return the document of some meta-cases, each given as its fields."""
    numbers: dict[Candidate, int] = {}
    figures: dict[str, None] = {}
    for case in cases:
        for candidate, outcome in case["results"].items():
            numbers.setdefault(candidate, len(numbers))
            figures |= dict.fromkeys(outcome)

    def record(case: Document) -> Document:
        features = {name: _stored(value) for name, value in case["features"].items()}
        outcomes = [
            [numbers[candidate], *(_stored(outcome.get(figure, math.nan)) for figure in figures)]
            for candidate, outcome in case["results"].items()
        ]
        about = {key: value for key, value in case.items() if key not in ("features", "results")}
        about = {key: value for key, value in about.items() if value != {}}
        return about | {"features": features, "outcomes": outcomes}

    return {
        "format": FORMAT,
        "version": VERSION,
        "settings": dict(settings),
        "figures": list(figures),
        "candidates": list(map(_candidate_record, numbers)),
        "cases": list(map(record, cases)),
    }


def decode(document: Document) -> Iterator[Document]:
    """Yield the fields of each meta-case in a document of any version."""
    candidates = list(map(_candidate, document.get("candidates", [])))

    def outcome(values: list[float | None]) -> dict[str, float]:
        pairs = zip(document["figures"], values, strict=True)
        return {figure: float(value) for figure, value in pairs if value is not None}

    for record in document["cases"]:
        fields = dict(record)
        stored = fields.pop("outcomes")
        if document["version"] == 1:
            named = {name: outcome(values) for name, values in stored.items()}
            results = {_upgraded(name, each, record): each for name, each in named.items()}
        else:
            results = {candidates[number]: outcome(values) for number, *values in stored}
        features = {
            name: math.nan if value is None else float(value)
            for name, value in record["features"].items()
        }
        plug_ins = dict(record.get("plug_ins", {}))
        yield fields | {"features": features, "results": results, "plug_ins": plug_ins}


def _stored(value: float) -> float | str | None:
    """JSON has neither NaN nor infinity."""
    if math.isnan(value):
        return None
    return str(value) if math.isinf(value) else float(value)


def _candidate_record(candidate: Candidate) -> Document:
    """Fields that are None, or only for display, are left out."""
    record = {name: getattr(candidate, name) for name in _CANDIDATE_FIELDS} | {
        "editor": _editor_record(candidate.editor),
        "k": int(candidate.k),
        "similarity": candidate.similarity and vars(candidate.similarity),
    }
    return {name: value for name, value in record.items() if value is not None}


def _candidate(record: Document) -> Candidate:
    fields: Document = record | {"editor": _editor(record["editor"])}
    if "similarity" in record:
        fields["similarity"] = Similarity(**record["similarity"])
    return Candidate(**fields)


def _editor_record(editor: EditorSpec) -> Document:
    extras = {"parameters": editor.settings, "parts": list(map(_editor_record, editor.parts))}
    return {"name": editor.name} | {key: value for key, value in extras.items() if value}


def _editor(record: Document) -> EditorSpec:
    editor = EditorSpec.of(record["name"], **record.get("parameters", {}))
    return replace(editor, parts=tuple(map(_editor, record.get("parts", []))))


def _upgraded(name: str, outcome: Mapping[str, float], record: Document) -> Candidate:
    """Return the candidate that version 1 knew only by a name."""
    k = record.get("k", 3)
    if "nmse" in outcome:  # The powers of two of an SVR's parameters.
        gamma, C, epsilon = (2 ** float(power) for power in name.split(","))
        return Candidate(editor=EditorSpec.of("svr", gamma=gamma, C=C, epsilon=epsilon), k=k)
    keep = None
    # A run with `keep` retained its editor under this ending, and with no time. A true sequence
    # with the same name deletes more, since its compact gets only what the first step left.
    sized = re.fullmatch(r"(.+)\+compact\(keep=([\d.e+-]+)%\)", name)
    if sized and "seconds" not in outcome:
        rounding = 0.05 + 100 / max(record.get("cases", 1), 1)
        if outcome.get("deleted", 100) <= 100 - float(sized[2]) + rounding:
            name, keep = sized[1], float(sized[2]) / 100
    try:
        editor = parse(name)
    except InputError:  # An object whose parameters are more than a name can say.
        editor = EditorSpec(name)
    return Candidate(editor=editor, keep=keep, k=k)
