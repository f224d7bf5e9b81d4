"""Seeded runs whose results are stored, so that a change to them is never an accident.

After a deliberate change, ``python -m tests.pinned NAME...`` stores those runs afresh.
"""

import json
import sys
from pathlib import Path

from sklearn.datasets import load_diabetes, load_wine, make_classification

import metacbr
from tests import plain

STORED = Path(__file__).with_name("stored")
FILE = STORED / "pinned_runs.json"
# Written by `learn` at commit deeb0e7, so that the runs do not move with the shipped base.
META = STORED / "learned_version_1.json"


def wine():
    return metacbr.CaseBase(*load_wine(return_X_y=True))


def gappy():
    return metacbr.CaseBase(*plain.awkward("missing", 240), metric="gower")


def skewed():
    return metacbr.CaseBase(*make_classification(400, 8, weights=[0.85], random_state=1))


def large():
    return metacbr.CaseBase(*make_classification(3600, 6, flip_y=0.05, random_state=2))


def numeric():
    return metacbr.CaseBase(*load_diabetes(return_X_y=True), task="regression")


RUNS = {
    "default": (wine, {}),
    "plain": (gappy, {"reasoner": "plain"}),
    "gaps": (gappy, {"random_state": 3}),
    "size": (gappy, {"keep": "20%", "pin": [1, 2, 3]}),
    "balanced": (skewed, {"balanced": True, "k": 5}),
    "one editor": (gappy, {"editors": "bbnr+crr", "guards": False}),
    "classics": (skewed, {"editors": ["renn", "crr", "icf", "cbe"]}),
    "no trials": (wine, {"editors": ["drop3", "cnn", "lsbo"], "tries": 0}),
    "talk": (skewed, {"selector": "talk"}),
    "plan": (wine, {"plan": True}),
    "held back": (large, {"editors": ["icf", "drop3", "compact(keep=2%)"]}),
    "regression": (numeric, {"editors": ["enn", "drop3"]}),
    "no options": (skewed, {"meta": None, "reasoner": None}),
    "no options, numbers": (numeric, {"meta": None, "reasoner": None}),
    "tuned": (wine, {"meta": None, "tune": True}),
}


def run(name):
    make, options = RUNS[name]
    result = metacbr.maintain(
        make(), **{"meta": META, "reasoner": "saved", "aggressive": True} | options
    )
    return {
        "editor": result.editor,
        "before": round(result.accuracy_before, 6),
        "after": round(result.accuracy_after, 6),
        "tried": list(result.trials["editor"]),
        "trial_accuracies": [round(each, 6) for each in result.trials["accuracy"]],
        "kept": result.kept.tolist(),
    }


if __name__ == "__main__":
    stored = json.loads(FILE.read_text()) if FILE.exists() else {}
    stored |= {name: run(name) for name in sys.argv[1:] or RUNS}
    lines = [f"{json.dumps(name)}: {json.dumps(each)}" for name, each in stored.items()]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
