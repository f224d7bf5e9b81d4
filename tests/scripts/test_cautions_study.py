"""The study of cautions, on small generated data."""

import pandas as pd
import pytest
from studies.cautions import run_cautions
from studies.output import Output

from cbr.runtime.runner import Workers
from metacase.retain.datasets import from_paths
from tests.conftest import table


@pytest.mark.slow
def test_the_study_counts_what_is_reported_by_half(tmp_path):
    honest = table(150, flip_y=0.3)
    honest.to_csv(tmp_path / "a.csv", index=False)
    honest.assign(a=honest["label"]).to_csv(tmp_path / "b.csv", index=False)
    run_cautions(Output(tmp_path / "out"), from_paths([tmp_path]), 0, Workers(1))
    counts = pd.read_csv(tmp_path / "out" / "cautions.csv", index_col=0)
    assert counts["leak"].to_dict() == {"even": 0, "odd": 1}
    planted = pd.read_csv(tmp_path / "out" / "planted.csv", index_col="fault")
    assert planted.loc["a shuffled counter", "odd"] == "1 of 1"
    each = pd.read_csv(tmp_path / "out" / "planted_by_dataset.csv")
    for row in each.itertuples():
        assert planted.loc[row.fault, row.half] == f"{int(row.found)} of 1"
