from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cbr.runtime.archive import archive_bytes
from metacase.lifelong.state_file import read_state, state_bytes
from metacbr import InputError, Maintainer
from tests.metacase.lifelong.streams import halves, mixed


@pytest.mark.parametrize(
    "settings", [{}, {"metric": "hvdm", "vote": "similarity"}, {"task": "regression"}]
)
def test_saving_and_loading_between_batches_changes_nothing(settings, tmp_path):
    unbroken, broken = (Maintainer(25, memory=600, **settings) for _ in range(2))
    for seed, size in enumerate([30, 200, 400, 7, 150, 100, 120]):
        X, y = mixed(size, seed, ("red", "green", f"new{seed}"), first_id=1000 * seed)
        y = X["x"] + (y == "red") if "task" in settings else np.roll(y, seed > 4)
        for maintainer in (unbroken, broken):
            maintainer.partial_fit(X, y)
            if seed == 3:
                maintainer.retract(["c2001"]).relabel({"c2002": np.asarray(y)[0]})
        broken.save(tmp_path / "state")
        broken = Maintainer.load(tmp_path / "state")
        assert list(broken.kept_) == list(unbroken.kept_)
    pd.testing.assert_frame_equal(broken.history_, unbroken.history_, check_exact=True)
    assert list(broken.predict(X)) == list(unbroken.predict(X))


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "state"
    Maintainer(5).partial_fit(*halves(50, 0)).save(path)
    content, state = path.read_bytes(), read_state(path)
    middle = len(content) // 2
    cut_short = replace(state, memory=state.memory.take(np.arange(10)))
    flipped = content[:middle] + bytes(255 - each for each in content[middle : middle + 200])
    for damaged in (content[:middle], flipped + content[middle + 200 :], state_bytes(cut_short)):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            Maintainer.load(path)
    path.write_bytes(archive_bytes("state", 2, {}))
    with pytest.raises(InputError, match="Upgrade"):
        Maintainer.load(path)
