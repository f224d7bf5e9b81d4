"""The editors and the competence model against the reference results."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from cbr.cases.casebase import CaseBase
from cbr.search import space
from cbr.search.competence import Competence
from maintenance.composition import get_editor

REFERENCE = Path(__file__).parents[1] / "reference" / "editors"
KEPT = json.loads((REFERENCE / "spec.json").read_text())
MODELS = json.loads((REFERENCE / "competence.json").read_text())


@cache
def load(name):
    table = np.loadtxt(REFERENCE / "inputs" / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)


@pytest.mark.parametrize("record", KEPT, ids=lambda r: f"{r['data']}-{r['algorithm']}-{r['k']}")
def test_kept_rows(record, monkeypatch):
    editor = get_editor(record["algorithm"], k=record["k"] or 3)
    assert editor.fit(*load(record["data"])).sample_indices_.tolist() == record["kept"]
    monkeypatch.setattr(space, "DENSE_CACHE", 0)
    assert editor.fit(*load(record["data"])).sample_indices_.tolist() == record["kept"]


@pytest.mark.parametrize("record", MODELS, ids=lambda r: f"{r['data']}-{r['relation']}-{r['k']}")
def test_competence_model(record):
    cases = CaseBase(*load(record["data"]))
    if record["relation"] == "local_set":
        reachability, coverage = cases.neighbourhood.local_set_counts()
        assert reachability.tolist() == record["reachability_size"]
        assert coverage.tolist() == record["coverage_size"]
        return
    model = Competence(cases, record["k"])
    for name in ("coverage", "reachability", "liability"):
        assert [each.tolist() for each in getattr(model, name)] == record[name]
