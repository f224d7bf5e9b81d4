"""A program written against a release keeps working."""

import json

import pytest

from tests import surface
from tests.pinned import STORED

RELEASED = json.loads((STORED / "surface_deeb0e7.json").read_text())


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_released_calls_still_bind(name):
    now, then = surface.signatures()[name], RELEASED["signatures"][name]
    positional = [each for each in then if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert now[: len(positional)] == positional
    assert all(each in now for each in then)
    assert all(optional for *parameter, optional in now if [*parameter, optional] not in then)


def test_released_flags_are_still_accepted():
    now = surface.flags()
    for command, flags in RELEASED["flags"].items():
        for flag, choices in flags.items():
            assert set(choices) <= set(now[command][flag]), (command, flag)


@pytest.mark.parametrize(
    ("kind", "find"), [("json", surface.json_keys), ("attributes", surface.attributes)]
)
def test_released_keys_and_attributes_are_still_there(kind, find, tmp_path):
    now = find(tmp_path)
    lost = {name: set(then) - set(now[name]) for name, then in RELEASED[kind].items()}
    assert not {name: each for name, each in lost.items() if each}
