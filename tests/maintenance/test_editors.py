"""The editors against plain twins on awkward data, their contract, and their composition."""

import numpy as np
import pytest

import metacbr
from cbr.search import space
from maintenance.editors import condensing
from tests import plain
from tests.conftest import BRIEF_EDITORS
from tests.plain_editors import TWINS


def kept(name, X, y, **parameters):
    return metacbr.get_editor(name, **parameters).fit(X, y).sample_indices_.tolist()


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin.__name__)
@pytest.mark.parametrize("kind", plain.KINDS)
def test_each_editor_matches_its_twin(twin, kind, monkeypatch):
    monkeypatch.setattr(condensing, "_BLOCK", 16)
    for seed, k in enumerate((1, 3, 4)):
        monkeypatch.setattr(space, "DENSE_CACHE", 1024 * (seed % 2))
        X, y = plain.awkward(kind, 45, seed)
        assert kept(twin.__name__, X, y, k=k) == twin(plain.distances(X), y, list(range(45)), k)


@pytest.mark.parametrize("name", [*BRIEF_EDITORS, "bbnr+crr", "majority(enn,tomek,lssm+cnn)"])
def test_every_built_in_keeps_the_contract(name):
    assert metacbr.check_editor(name) is None


@pytest.mark.parametrize(
    ("select", "fault"),
    [
        (lambda self, cases: np.arange(3), "boolean mask"),
        (lambda self, cases: np.random.default_rng().random(len(cases)) < 0.5, "repeatable"),
        (lambda self, cases: cases.labels == min(cases.labels), "label spelling"),
        (lambda self, cases: cases.neighbours(9)[:, 8] >= 0, "tiny classes"),
        (lambda self, cases: cases.values.fill(0), "read-only"),
    ],
)
def test_check_editor_names_the_fault(select, fault):
    with pytest.raises(AssertionError, match=fault) as caught:
        metacbr.check_editor(type("Faulty", (metacbr.Editor,), {"select": select}))
    assert str(caught.value).count("\n- ") == 1


def test_committees_count_objections():
    X, y = plain.awkward("continuous", 120)
    members = ["enn", "crr", "bbnr+cnn"]
    keepers = np.bincount(np.concatenate([kept(name, X, y) for name in members]), minlength=120)
    for rule, least in {"any": 3, "majority": 2, "all": 1}.items():
        expected = np.flatnonzero(keepers >= least).tolist()
        assert kept(f"{rule}({','.join(members)})", X, y) == expected


def test_k_reaches_every_step_of_a_sequence():
    X, y = plain.awkward("continuous", 120)
    assert kept("bbnr+crr", X, y, k=5) == kept("cbe", X, y, k=5) != kept("cbe", X, y)


@pytest.mark.parametrize("name", ["icff", "bbnr>crr", "any()", "enn+", "enn(q=1)", "any(enn"])
def test_a_bad_name_is_an_input_error(name):
    with pytest.raises(metacbr.InputError):
        metacbr.get_editor(name)


def test_random_keeps_clean_cases_of_every_class():
    X, y = plain.awkward("continuous", 300)
    sample = kept("random", X, y)
    assert len(sample) == 30
    assert set(sample) <= set(kept("enn", X, y))
    assert np.bincount(y[sample]).min() >= 2
    assert sample != kept("random", X, y, random_state=1)


def test_rmhc_never_loses_fitness():
    X, y = plain.awkward("continuous", 80)
    D, subsets = plain.distances(X), [kept("rmhc", X, y, steps=n) for n in (0, 20, 100, 400)]
    fitness = [sum(plain.correct(D, y, q, each, 3) for q in range(80)) for each in subsets]
    assert fitness == sorted(fitness)
    assert fitness[0] < fitness[-1]
    assert set(map(len, subsets)) == {9}


def test_an_editor_with_no_meaning_for_numbers_says_so():
    cases = metacbr.CaseBase(np.arange(9.0)[:, None], np.arange(9.0), task="regression")
    with pytest.raises(metacbr.InputError, match="'fcnn' has no meaning for regression"):
        metacbr.maintain(cases, "enn+fcnn")
