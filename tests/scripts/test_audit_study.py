import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from studies import wrong_labels
from studies.accepting import run_accepting
from studies.output import Output

import metacbr
from cbr.runtime.runner import Workers
from metacase.retain.datasets import DataSet

DESIGN = wrong_labels.Design(max_rows=200, rates=(10,), seed=0)


def blobs(spread=0.3):
    centres = [[0], [3], [20], [23]]
    return metacbr.CaseBase(*make_blobs(200, centers=centres, cluster_std=spread, random_state=0))


def test_labels_go_to_the_nearest_class():
    cases = blobs()
    spoilt = {kind: codes for kind, _, codes in wrong_labels.spoilt_labels(cases, DESIGN)}
    assert [np.sum(codes != cases.codes) for codes in spoilt.values()] == [0, 20, 20, 20, 8]
    assert np.array_equal(cases.classes[spoilt["nearest class"]] // 2, cases.labels // 2)


def test_flagging_everything_scores_as_it_should():
    def everything(cases, seed):
        return {"all": np.ones(len(cases), dtype=bool)}

    row = wrong_labels.scores_on(everything, DESIGN, DataSet("blobs", "blobs", blobs))[1]
    assert (row["precision"], row["recall"], row["F1"]) == pytest.approx((0.1, 1, 2 / 11))


def test_accepting_suggestions_flatters(tmp_path):
    sets = [DataSet("blobs", "blobs", lambda: blobs(1.2))]
    run_accepting(Output(tmp_path), sets, DESIGN, Workers())
    own, unseen, own_after, unseen_after = pd.read_csv(tmp_path / "accepting.csv")["accuracy"]
    assert own_after - own > unseen_after - unseen
