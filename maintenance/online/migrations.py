"""States that earlier releases wrote, as the newest version would hold them."""

import json

import numpy as np

from cbr.cases.cells.column import as_value
from cbr.cases.stored_cases import cases_from
from cbr.cases.stored_schema import schema_record_of_version_1
from cbr.files import Records
from cbr.runtime.archive import Record
from maintenance.online.memory import records_of

_POLICIES_OF_VERSION_1 = ["steady", "recent", "newest", "newest 100", "newest 50", "newest 25"]


def upgraded(record: Record) -> Record:
    """Return the record of a state of any version as one of the newest."""
    return _from_version_1(record) if record["version"] == 1 else record


def _from_version_1(old: Record) -> Record:
    """Its cases were chosen for the saved reasoner and a fixed size, and go on being so."""
    coding, memory, scaling, files = (old[key] for key in ("coding", "memory", "scaling", "files"))
    classes, labels = coding["classes"], memory["targets"]
    if classes:
        labels = np.array(classes, dtype=None if len(set(map(type, classes))) == 1 else object)
        labels = labels.astype(object) if labels.dtype.kind == "U" else labels
        labels = labels[memory["targets"].astype(np.int64)]
    cases = {
        "task": coding["task"],
        "schema": schema_record_of_version_1(coding["parsing"], coding["categories"], classes),
        "values": memory["values"],
        "labels": labels,
        "ids": memory["ids"],
        "metric_name": scaling["name"],
        "metric": scaling["metric"],
    }
    shares = {f"share of class {code}": f"share of {label}" for code, label in enumerate(classes)}
    standings, losses = old["standings"], old["monitor"]["losses"]
    return old | {
        "settings": old["settings"] | {"reasoner": "saved"},
        "size": old["settings"]["keep"],
        "learned": old["seen"],
        "chosen_threshold": None,
        "is_calm": False,
        "resize_at": old["seen"] + 1,
        "cases": cases,
        "memory": memory
        | {
            "ranks": memory["positions"],
            "weights": scaling["weights"],
            "tolerance": None,
            "groups": None,
            "records": files and _records(files["form"], memory["records"], cases).stored(),
        },
        "scaling": {name: scaling[name] for name in ("tuned", "fitted_to", "low", "high")},
        "sets": {name: each | {"lists": None} for name, each in old["sets"].items()},
        "standings": standings
        | {
            "policies": _POLICIES_OF_VERSION_1,
            "served": _POLICIES_OF_VERSION_1[standings["served"]],
        },
        "tally": {},
        "monitor": {
            "usual": {shares.get(name, name): x for name, x in old["monitor"]["baselines"].items()},
            "losses": losses,
            "labels": [""] * len(losses),
        },
        "files": files
        and {
            "reading": files["reading"],
            "learned": files["learned"],
            "written": dict.fromkeys(files["written"]),
        },
        "last_run": None,
    }


def _records(form: Record, texts: list[str | None], stored: Record) -> Records:
    """Python may have relabelled cases since the last file, or added some that have no record."""
    cases, known = cases_from(stored), [each for each in texts if each is not None]
    labels = list(map(as_value, cases.labels[: len(known)]))
    written = (json.loads(each)[1 + form["target"]] for each in known)
    stale = {
        row: label
        for row, (label, cell) in enumerate(zip(labels, written, strict=True))
        if cell != label and str(cell) != str(label)
    }
    records = Records.of_version_1(form, known).relabelled(stale)
    later = np.arange(len(known), len(cases))
    return records.joined(records_of(cases.take(later))) if len(later) else records
