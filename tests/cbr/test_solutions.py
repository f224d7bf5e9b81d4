"""Each kind of solutions keeps the interface's promises."""

import numpy as np
import pytest

import metacbr
from cbr.errors import Caution

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3))
GIVEN = {
    "classification": np.where(X[:, 0] > 0, "up", "down"),
    "regression": X[:, 0] * 10,
    "solutions": [set(np.flatnonzero(row > 0)) for row in X],
    "retrieval": None,
}


@pytest.fixture(params=GIVEN)
def cases(request):
    return metacbr.CaseBase(X, GIVEN[request.param], task=request.param)


def test_a_solution_agrees_with_itself_at_no_loss(cases):
    solutions, targets = cases.solutions, cases.targets
    assert solutions.agree(targets, targets).all()
    assert solutions.similarity(targets, targets) == pytest.approx(1)
    assert solutions.losses(targets, targets) == pytest.approx(0, abs=1e-6)
    assert list(solutions.decode(solutions.encode(cases.labels))) == list(cases.labels)


def test_one_neighbour_proposes_its_own_solution(cases):
    indices = np.column_stack([np.arange(len(cases)), np.full(len(cases), -1)])
    assert np.array_equal(cases.solutions.combine(indices), cases.targets)


def test_a_numpy_integer_is_a_seed():
    cases = metacbr.CaseBase(X, GIVEN["classification"])
    kept = [metacbr.maintain(cases, "cnn", random_state=seed).kept for seed in (3, np.int64(3))]
    assert np.array_equal(*kept)


def test_the_cases_of_a_loaded_reasoner_can_be_audited_and_maintained(tmp_path):
    metacbr.KNNClassifier().fit(X, GIVEN["classification"]).save(tmp_path / "saved")
    cases = metacbr.load_reasoner(tmp_path / "saved").cases_
    assert len(metacbr.audit(cases)) == len(X)
    assert 0 < len(metacbr.maintain(cases, "cnn").kept) < len(X)


@pytest.mark.parametrize("step", [1, 1.0, 0.5])
def test_many_small_classes_are_not_taken_for_numbers_in_silence(step):
    with pytest.warns(Caution, match="count as quantities"):
        metacbr.get_editor("enn").fit(X, np.arange(80) // 2 * step)
