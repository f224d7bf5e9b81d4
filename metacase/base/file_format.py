"""The JSON of a meta-case base."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cbr.errors import InputError
from cbr.reasoners.kinds import BY_KEY
from cbr.runtime.storage import FilePath
from cbr.similarity.learned import Similarity
from maintenance.specs import EditorSpec
from metacase.base.migrations import FROM_VERSION, Document, editor_record
from metacase.candidates import Candidate

FORMAT, VERSION = "metacbr meta-case base", 3
# The stored keys. They are listed, so that renaming a field cannot change the file unnoticed.
_SIMILARITY_KEYS = ("learner", "scaling", "norm", "categories", "gaps")
_CASE_KEYS = (
    *("dataset", "family", "split", "task", "metric", "k", "cases", "attributes"),
    *("fingerprint", "judged_by"),
)


@contextmanager
def opened(path: FilePath) -> Iterator[Document]:
    """Yield a file's content in the present version. A fault, in the block too, is one error."""
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != FORMAT:
            raise ValueError("it has another format")
        if document["version"] > VERSION:
            raise InputError(
                f"{path} is a meta-case base of version {document['version']}, and this metacbr "
                f"reads up to {VERSION}. Upgrade metacbr."
            )
        for version in range(document["version"], VERSION):
            document = FROM_VERSION[version](document)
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

    head = {key: value for key, value in document.items() if key not in ("candidates", "cases")}
    candidates = (f"{dumps(key)}:{dumps(each)}" for key, each in document["candidates"].items())
    lines = [
        dumps(head)[:-1] + ',"candidates":{',
        ",\n".join(candidates),
        '},"cases":[',
        ",\n".join(map(dumps, document["cases"])),
        "]}\n",
    ]
    return "\n".join(lines).encode()


def encode(cases: Sequence[Document], settings: Mapping[str, int]) -> Document:
    """Return the document of some meta-cases, each given as its fields."""
    results = [each for case in cases for each in case["results"].items()]
    figures = list(dict.fromkeys(figure for _, outcome in results for figure in outcome))
    records = {candidate: _candidate_record(candidate) for candidate in dict(results)}
    keys = {candidate: _key_of(each) for candidate, each in records.items()}

    def record(case: Document) -> Document:
        return {key: case[key] for key in _CASE_KEYS} | {
            "features": {name: _stored(value) for name, value in case["features"].items()},
            "outcomes": {
                keys[candidate]: [_stored(outcome.get(figure, math.nan)) for figure in figures]
                for candidate, outcome in case["results"].items()
            },
            "digests": {keys.get(each, each): text for each, text in case["digests"].items()},
        }

    return {
        "format": FORMAT,
        "version": VERSION,
        "settings": dict(settings),
        "figures": figures,
        "candidates": {keys[candidate]: each for candidate, each in records.items()},
        "cases": list(map(record, cases)),
    }


def decode(document: Document) -> Iterator[Document]:
    """Yield the fields of each meta-case in a document."""
    candidates = {key: _candidate(each) for key, each in document["candidates"].items()}

    def outcome(values: list[float | None]) -> dict[str, float]:
        pairs = zip(document["figures"], values, strict=True)
        return {figure: float(value) for figure, value in pairs if value is not None}

    for record in document["cases"]:
        yield {key: record[key] for key in _CASE_KEYS if key in record} | {
            "features": {
                name: math.nan if value is None else float(value)
                for name, value in record["features"].items()
            },
            "results": {candidates[key]: outcome(each) for key, each in record["outcomes"].items()},
            "digests": {candidates.get(key, key): each for key, each in record["digests"].items()},
        }


def _key_of(record: Document) -> str:
    """Return a candidate's key, which is the same in every file."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:10]


def _stored(value: float) -> float | str | None:
    """JSON has neither NaN nor infinity."""
    if math.isnan(value):
        return None
    return str(value) if math.isinf(value) else float(value)


def _candidate_record(candidate: Candidate) -> Document:
    """Fields that are None, or only for display, are left out."""
    record: Document = {
        "editor": editor_record(candidate.editor),
        "keep": candidate.keep,
        "k": int(candidate.k),
        "vote": candidate.reasoner.vote,
        "reasoner": candidate.reasoner.key,
        "similarity": None,
        "recent": candidate.recent,
    }
    if candidate.similarity:
        record["similarity"] = {key: getattr(candidate.similarity, key) for key in _SIMILARITY_KEYS}
    return {name: value for name, value in record.items() if value is not None}


def _candidate(record: Document) -> Candidate:
    fields: Document = record | {"editor": _editor(record["editor"])}
    fields["reasoner"] = BY_KEY[record["reasoner"]](k=fields.pop("k"), vote=fields.pop("vote"))
    if "similarity" in record:
        fields["similarity"] = Similarity(**record["similarity"])
    return Candidate(**fields)


def _editor(record: Document) -> EditorSpec:
    editor = EditorSpec.of(record["name"], **record.get("parameters", {}))
    return replace(editor, parts=tuple(map(_editor, record.get("parts", []))))
