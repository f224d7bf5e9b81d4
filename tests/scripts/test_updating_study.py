import numpy as np
import pandas as pd
import pytest
from studies import updating
from studies.output import Output

from cbr.runtime.runner import Workers
from maintenance.online.policies import POLICIES
from metacase.retain.datasets import DataSet
from metacbr import CaseBase
from tests.metacbr.updating.streams import halves


def test_a_stream_is_scored_before_it_is_learned(tmp_path):
    parts = [halves(700, 0), halves(100, 1, flipped=True)]
    X, y = map(np.concatenate, zip(*parts, strict=True))
    pd.DataFrame(X).assign(label=y).to_csv(tmp_path / "flip.csv", index=False)
    policies = dict(POLICIES)
    updating.run_streams(Output(tmp_path / "out"), tmp_path)
    table = pd.read_csv(tmp_path / "out" / "streams.csv")
    assert table[["accuracy", "steady_alone"]].to_numpy() == pytest.approx(200 / 3, abs=4)
    assert policies == POLICIES


@pytest.mark.slow
def test_a_year_of_updates_ends_near_keeping_every_case(tmp_path, monkeypatch):
    monkeypatch.setattr(updating, "LEAST_ROWS", 900)
    sets = [DataSet("halves", "halves", lambda: CaseBase(*halves(900, 0)))]
    updating.run_year(Output(tmp_path), sets, 0, Workers(1, None))
    table = pd.read_csv(tmp_path / "year.csv")
    assert list(table["keep"]) == [12, 60]
    assert table["lead"].abs().max() < 4


@pytest.mark.slow
def test_what_is_held_stops_growing_once_the_memory_is_full(tmp_path):
    updating.run_length(Output(tmp_path), [2500, 5000, 7500], attributes=2, seed=0)
    half, full, later = pd.read_csv(tmp_path / "length.csv")["megabytes"]
    assert later - full < (full - half) / 10
