from itertools import combinations

import numpy as np
import pytest
from studies import microarray

import metacbr
from metacase.retrieve.planning.editors import maintenance_domain, workflow_of
from metacase.retrieve.planning.experience import learn_projection
from metacase.retrieve.planning.forms import FORMS
from metacase.retrieve.planning.patterns import START, STOP, Patterns, items_of
from metacase.retrieve.planning.search import beam_search, best_first
from tests.conftest import table

DOMAINS = {"maintenance": maintenance_domain("classification", 3), "genes": microarray.DOMAIN}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("domain", DOMAINS.values(), ids=DOMAINS)
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_agrees_with_scoring_everything(domain, form, seed):
    random, workflows = np.random.default_rng(seed), list(domain.workflows())
    known = [workflows[at] for at in random.permutation(len(workflows))[:30]]
    score = FORMS[form](Patterns(known), random.uniform(0.05, 1, 30))
    assert beam_search(domain, score, 5, len(domain.operators)) == best_first(workflows, score)[:5]


def test_only_valid_workflows_are_built():
    valid = set(DOMAINS["maintenance"].workflows())
    assert {workflow_of("icf"), workflow_of("bbnr+rc_redundancy"), workflow_of("enn")} <= valid
    assert not valid & set(
        map(workflow_of, ["crr+enn", "enn+bbnr", "crr+cnn", "enn+drop3", "fcnn"])
    )
    assert len(list(DOMAINS["genes"].workflows())) == 6 * 9


def test_patterns_match_in_order_with_gaps():
    patterns = Patterns(list(DOMAINS["genes"].workflows()))
    for steps, row in zip(patterns.workflows, patterns.table, strict=True):
        for pattern, found in zip(patterns.frequent, row, strict=True):
            if START not in pattern and STOP not in pattern:
                choices = combinations(map(items_of, steps), len(pattern))
                assert found == any(all(map(list.__contains__, c, pattern)) for c in choices)


def test_an_operator_never_run_is_scored_by_its_concepts():
    workflows = list(DOMAINS["genes"].workflows())
    known = [steps for steps in workflows if steps[-1].name not in ("LDA", "RDT")]
    values = np.array([0.9 if "linear" in steps[-1].concepts else 0.3 for steps in known])
    score = FORMS["mean"](Patterns(known), values)
    alone = {steps[0].name: score(steps) for steps in workflows if len(steps) == 1}
    assert alone["LDA"] > alone["RDT"]


def test_the_learned_projection_is_a_minimum():
    random = np.random.default_rng(0)
    X, S = random.normal(size=(20, 4)), np.corrcoef(random.normal(size=(20, 6)))

    def cost(U):
        return np.sum((S - X @ U @ U.T @ X.T) ** 2) + 3 * np.sum(U**2)

    U = learn_projection(X, S, 3)
    assert all(cost(U) <= cost(U + random.normal(0, 0.01, U.shape)) for _ in range(50))


def test_plans_are_named_as_editors_and_marked(cli):
    table(120).to_csv("in.csv", index=False)
    ranking = cli("recommend", "in.csv", "--plan", "--json").json["ranking"]
    assert {row["observed"] for row in ranking} == {True, False}
    assert all(isinstance(metacbr.get_editor(row["editor"]), metacbr.Editor) for row in ranking)
    assert ranking[0]["patterns"]
    assert "inferred" in cli("recommend", "in.csv", "--plan").out
    trials = cli("maintain", "in.csv", "-o", "out.csv", "--plan", "--json").json["trials"]
    assert [row["editor"] for row in trials] == [row["editor"] for row in ranking[:3]]
