"""The editors that are there to be compared with, against their plain twins."""

import ast
import inspect

import numpy as np
import pytest

import metacbr
from maintenance.editors import ib3, surroundings
from maintenance.editors.genetic.ssma import SSMA
from metacase.retrieve.planning.editors import maintenance_domain
from tests import plain, plain_field
from tests.conftest import ROOT

SLOW = {"ssma", "chc", "ib3", "rnge", "enrbf"}


def kept(name, cases, **parameters):
    return metacbr.get_editor(name, **parameters).fit(cases).sample_indices_.tolist()


def data(kind, size, seed):
    """Return awkward data, which for an odd seed has five classes or more."""
    X, y = plain.awkward(kind, size, seed)
    return X, y + 3 * (np.arange(size) % 3 == 0) * (seed % 2)


@pytest.mark.parametrize("kind", plain.KINDS)
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *((name, {}) for name in ("rnge", "enrbf", "ib3", "hmn_ei", "ccis")),
        ("enrbf", {"sigma": 0.05, "alpha": 0.5}),
        ("ib3", {"accept": 0.5, "drop": 0.3}),
    ],
)
def test_each_matches_its_twin(name, parameters, kind, monkeypatch):
    monkeypatch.setattr(surroundings, "_DISTANCES_AT_ONCE", 500)
    for seed in range(3):
        X, y = data(kind, 45, seed)
        expected = getattr(plain_field, name)(plain.distances(X), y, list(range(45)), **parameters)
        assert kept(name, metacbr.CaseBase(X, y), **parameters) == expected


@pytest.mark.parametrize("name", ["ssma", "chc"])
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(plain.KINDS)))
@pytest.mark.parametrize("in_a_group", [1, 4])
def test_each_genetic_one_matches_its_twin(name, seed, kind, in_a_group):
    (X, y), k, groups = data(kind, 24, seed), (3, 1, 4)[seed % 3], np.arange(24) // in_a_group
    settings = {"population": 7, "evaluations": 150}
    judge = plain_field.Judge(plain.distances(X), y, k, groups)
    expected = np.flatnonzero(getattr(plain_field, name)(judge, **settings)).tolist()
    cases = metacbr.CaseBase(X, y, groups=groups if in_a_group > 1 else None)
    assert kept(name, cases, k=k, **settings) == (expected or list(range(24)))


@pytest.mark.parametrize("name", ["ssma", "chc"])
def test_copies_in_a_group_do_not_make_noise_worth_keeping(name):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    X, y = random.random((30, 4))[groups], random.permutation(30)[groups]
    alone, grouped = (
        kept(name, metacbr.CaseBase(X, y, groups=each), k=1, evaluations=3000)
        for each in (None, groups)
    )
    assert len(set(y[alone])) > 25
    assert len(grouped) in (1, 150)  # Nothing solves anything. A mask of none keeps all.


@pytest.mark.parametrize("module", [ib3, surroundings])
def test_three_of_them_use_only_what_the_guide_offers(module):
    guide = (ROOT / "docs" / "guide" / "plugins.md").read_text(encoding="utf-8")
    used = {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "cases"
    }
    assert "distances" in used
    assert [name for name in used if f"`{name}" not in guide] == []


def test_the_slow_ones_run_only_when_named(tmp_path):
    cases = metacbr.CaseBase(*plain.awkward("continuous", 40))
    ranked = set(metacbr.recommend(cases).ranking["editor"])
    planned = {operator.name for operator in maintenance_domain("classification", 3).operators}
    assert "enn" in ranked & planned
    assert not SLOW & (ranked | planned)
    assert metacbr.maintain(cases, "rnge").editor == "rnge"


def test_too_many_cases_are_refused_at_once():
    size = SSMA.most_cases + 1
    with pytest.raises(metacbr.InputError, match="'ssma' takes at most 5,000 cases"):
        kept("ssma", metacbr.CaseBase(np.arange(size)[:, None], np.arange(size) % 2))


@pytest.mark.parametrize("name", ["ssma(population=1)", "enrbf(sigma=0)", "ib3(accept=high)"])
def test_a_bad_parameter_is_named(name):
    with pytest.raises(metacbr.InputError, match=name.partition("(")[2].partition("=")[0]):
        kept(name, metacbr.CaseBase(*plain.awkward("continuous", 20)))
