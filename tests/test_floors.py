"""Floors on what seeded runs delete and score. Editors may improve, and may not get worse."""

import pytest
from sklearn.datasets import load_diabetes, load_wine, make_classification

import metacbr
from tests import plain
from tests.conftest import STORED

# Written by `learn` at commit deeb0e7, so that the runs do not move with the shipped base.
META = STORED / "learned_version_1.json"


def wine():
    return metacbr.CaseBase(*load_wine(return_X_y=True))


def incomplete():
    return metacbr.CaseBase(*plain.awkward("missing", 240), metric="gower")


def skewed():
    return metacbr.CaseBase(*make_classification(400, 8, weights=[0.85], random_state=1))


def large():
    return metacbr.CaseBase(*make_classification(3600, 6, flip_y=0.05, random_state=2))


def numeric():
    return metacbr.CaseBase(*load_diabetes(return_X_y=True), task="regression")


# The cases and options of each run, then the least percentage deleted and the least accuracy.
AGGRESSIVE = {
    "no other options": (skewed, {"meta": None, "reasoner": None}, 94, 89),
    "numbers": (numeric, {"meta": None, "reasoner": None}, 95, 33),
    "tuned": (wine, {"meta": None, "tune": True}, 96, 94),
    "saved": (wine, {}, 94, 92),
    "missing values": (incomplete, {"reasoner": "plain"}, 94, 76),
    "size": (incomplete, {"keep": "20%", "pin": [1, 2, 3]}, 80, 79),
    "balanced": (skewed, {"balanced": True, "k": 5}, 95, 88),
    "one editor": (incomplete, {"editors": "bbnr+crr", "guards": False}, 22, 72),
    "classics": (skewed, {"editors": ["renn", "crr", "icf", "cbe"]}, 88, 89),
    "no trials": (wine, {"editors": ["drop3", "cnn", "lsbo"], "tries": 0}, 84, 87),
    "talk": (skewed, {"selector": "talk"}, 88, 88),
    "plan": (wine, {"plan": True}, 94, 92),
    "held back": (large, {"editors": ["icf", "drop3", "compact(keep=2%)"]}, 96, 90),
    "classics, numbers": (numeric, {"editors": ["enn", "drop3"]}, 76, 32),
}


@pytest.mark.parametrize("name", AGGRESSIVE)
def test_an_aggressive_run_stays_above_its_floors(name):
    make, options, deleted, accuracy = AGGRESSIVE[name]
    usual = {"meta": META, "reasoner": "saved", "aggressive": True}
    result = metacbr.maintain(make(), **usual | options)
    assert 100 * len(result.deleted) >= deleted * len(result.cases)
    assert result.accuracy_after >= accuracy


@pytest.mark.parametrize(("make", "deleted"), [(large, 90), (numeric, 75), (incomplete, 60)])
def test_the_default_deletes_much_and_loses_little(make, deleted):
    result = metacbr.maintain(make())
    assert 100 * len(result.deleted) >= deleted * len(result.cases)
    assert result.evidence.loss <= 1
