"""Cautions about columns that leak, name or group the cases."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import datasets

import metacbr
from cbr.cases.casebase import CaseBase
from cbr.checks import column_findings
from tests.conftest import INPUTS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def named(X, y, **options):
    return [(each.column, each.kind) for each in column_findings(CaseBase(X, y, **options))]


def churn(size=600):
    """Return honest attributes that tell about three labels in four, and the labels."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(size, 3)), columns=["calls", "spend", "usage"])
    X["age"] = random.integers(18, 80, size)
    X["income"] = random.lognormal(10.5, 0.5, size).round()
    X["plan"] = random.choice(list("abcde"), size)
    return X, (X["calls"] + X["spend"] + 1.3 * random.normal(size=size) > 1).to_numpy()


def speakers(count=10, size=900):
    """Return sounds that each speaker makes in a way of their own, the labels, and the speakers."""
    random = np.random.default_rng(0)
    speaker, sound = random.integers(0, count, size), random.integers(0, 3, size)
    habits = random.normal(size=(count, 3, 6)) + 0.7 * random.normal(size=(3, 6))
    X = habits[speaker, sound] + 0.4 * random.normal(size=(size, 6))
    return pd.DataFrame(X).add_prefix("f"), sound, speaker


def test_honest_columns_raise_no_doubt():
    assert named(*churn()) == []
    assert named(*datasets.make_blobs(300, 4, centers=2, random_state=0)) == []
    for load in ("iris", "wine", "breast_cancer", "digits"):
        assert named(*getattr(datasets, f"load_{load}")(return_X_y=True)) == []
    assert named(*datasets.load_diabetes(return_X_y=True), task="regression") == []


def leaking_columns():
    left = churn()[1]
    random = np.random.default_rng(1)
    yield "copy", np.where(left, "gone", "here")
    yield "noisy", left ^ (random.random(len(left)) < 0.04)
    yield "score", left + 0.2 * random.normal(size=len(left))
    yield "date", np.where(left, random.integers(0, 10**6, len(left)), np.nan)
    yield "refund", np.where(left, random.normal(size=len(left)), 0)
    yield "comment", np.where(left, np.arange(len(left)).astype(str), None)


@pytest.mark.parametrize("column", [pytest.param(c, id=name) for name, c in leaking_columns()])
def test_a_leak_is_named(column):
    X, y = churn()
    assert named(X.assign(extra=column), y) == [("extra", "leak")]
    assert named(X.assign(extra=column), y, weights={"extra": 0}) == []


def test_a_leak_is_found_among_many_columns():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 300)), random.integers(0, 3, 200)
    X[:, 123] = y
    assert named(X, y) == [("123", "leak")]


def test_copies_of_a_numeric_target_are_named():
    X = churn()[0]
    random = np.random.default_rng(1)
    price = np.exp(0.5 * X["spend"] + 0.3 * random.normal(size=len(X)))
    both = named(X.assign(gross=1.2 * price, log=np.log(price)), price, task="regression")
    assert sorted(both) == [("gross", "leak"), ("log", "leak")]
    noisy = price * (1 + 0.03 * random.normal(size=len(X)))
    assert named(X.assign(offer=noisy), price, task="regression") == [("offer", "leak")]


def id_columns():
    left = churn()[1]
    random, size = np.random.default_rng(1), len(left)
    yield "counter", random.permutation(size)
    yield "sorted", np.sort(random.permutation(4 * size)[:size])[np.argsort(np.argsort(left))]
    yield "code", random.integers(10**8, 10**9, size)
    yield "text", [f"c{at}" for at in range(size)]


@pytest.mark.parametrize("column", [pytest.param(c, id=name) for name, c in id_columns()])
def test_an_id_is_named(column):
    X, y = churn()
    assert named(X.assign(extra=column), y) == [("extra", "id")]


def test_a_name_marks_sparse_numbers_as_an_id():
    X, y = churn()
    assert named(X.rename(columns={"income": "customer_id"}), y) == [("customer_id", "id")]


@pytest.mark.parametrize("spell", [np.asarray, lambda each: each.astype(str)])
def test_a_group_is_named_unless_groups_are_given(spell):
    X, y, speaker = speakers()
    assert named(X.assign(who=spell(speaker)), y) == [("who", "group")]
    assert named(X.assign(who=spell(speaker)), y, groups=speaker) == []
    assert named(X.assign(who=spell(np.roll(speaker, 1))), y) == []


def test_small_groups_are_found_in_a_large_case_base():
    X, y, speaker = speakers(count=2000, size=30_000)
    assert named(X.assign(who=speaker), y) == [("who", "group")]


def test_a_group_with_one_label_is_named():
    X = churn()[0]
    patient = np.arange(len(X)) // 6
    y = np.random.default_rng(1).integers(0, 2, 100)[patient]
    assert named(X.assign(patient=patient), y) == [("patient", "group")]
    assert named(X.assign(patient=patient), y, groups=patient) == []
    assert named(X.assign(code=patient), y, groups=np.arange(len(X)) % 7) != []


def test_patients_who_are_numbered_class_by_class_are_a_group():
    random, patient = np.random.default_rng(0), np.arange(400) // 10
    X = pd.DataFrame(random.normal(size=(40, 5))[patient] + 0.5 * random.normal(size=(400, 5)))
    assert named(X.assign(patient=patient), patient < 20) == [("patient", "group")]


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_do_not_make_a_column_look_like_a_group(jitter):
    X, y = churn(200)
    rows = np.tile(np.arange(200), 4)
    X = X.drop(columns="income").iloc[rows].reset_index(drop=True)
    X[["calls", "spend", "usage"]] += jitter * np.random.default_rng(1).normal(size=(800, 3))
    assert named(X, y[rows]) == []


def test_the_sentences_give_the_options():
    X, y, speaker = speakers()
    X = X.assign(**{"the answer": y, "who": speaker, "row": np.arange(len(y))})
    leak, group, key = column_findings(CaseBase(X, y))
    assert "--ignore 'the answer'" in leak.sentence
    assert "--group who" in group.sentence and "groups=" in group.sentence
    assert "--id row" in key.sentence


def test_row_order_and_spelling_do_not_matter():
    """The leaks run from plain to hidden, so that some are borderline."""
    X, y = churn(3000)
    random, seen = np.random.default_rng(1), set()
    for noise in np.linspace(0.1, 0.16, 13):
        X["extra"] = np.where(y ^ (random.random(len(y)) < noise), "p", "q")
        order = random.permutation(len(y))
        found = named(X, y)
        assert found == named(X.iloc[order], np.where(y, "a", "z")[order])
        seen.add(len(found))
    assert seen == {0, 1}


def test_there_is_nothing_to_say_without_attributes_cases_or_a_second_label():
    X, y = churn(100)
    numbers = X[["calls", "spend"]]
    assert named(cdist(numbers, numbers), y, metric="precomputed") == []
    assert named(X.assign(extra=y)[:8], y[:8]) == []
    assert named(X.assign(empty=np.nan), np.zeros(100, int)) == []
    assert named(X.assign(empty=np.nan), np.ones(100), task="regression") == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("leak_copy_of_target", [("left_flag", "leak"), ("left_reason", "leak")]),
        ("surname_postcode", [("surname", "id")]),
    ],
)
def test_files_as_people_save_them(name, expected):
    frame = pd.read_csv(INPUTS / "files" / f"{name}.csv")
    assert named(frame.iloc[:, :-1], frame.iloc[:, -1]) == expected


def test_mushroom_is_honest_and_vowel_has_speakers(shared_data):
    mushroom, vowel = (
        metacbr.read(next((shared_data / "classification").glob(f"{name}.*")))
        for name in ("mushroom", "vowel")
    )
    assert column_findings(mushroom) == []
    with_speakers = vowel.table.decoded().assign(speaker=np.arange(len(vowel)) // 66)
    assert named(with_speakers, vowel.labels) == [("speaker", "group")]
