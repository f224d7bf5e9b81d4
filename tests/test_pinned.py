import json

import pytest

from tests import pinned


@pytest.mark.parametrize("name", pinned.RUNS)
def test_a_seeded_run_gives_its_stored_result(name):
    assert pinned.run(name) == json.loads(pinned.FILE.read_text())[name]
