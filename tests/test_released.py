"""A program written against a release keeps working."""

import json

import pytest

from tests import surface
from tests.conftest import STORED

RELEASED = json.loads((STORED / "surface_07a74b6.json").read_text())


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_released_calls_still_bind(name):
    now, then = surface.signatures()[name], RELEASED["signatures"][name]
    positional = [each[:2] for each in then if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert [each[:2] for each in now[: len(positional)]] == positional
    assert {(name, kind) for name, kind, _ in then} <= {(name, kind) for name, kind, _ in now}
    assert all(optional or [*each, False] in then for *each, optional in now)


def test_released_flags_are_still_accepted():
    now = surface.flags()
    for command, flags in RELEASED["flags"].items():
        for flag, choices in flags.items():
            assert set(choices) <= set(now[command][flag]), (command, flag)


def test_released_json_keys_are_still_there(tmp_path):
    now = surface.json_keys(tmp_path)
    lost = {name: set(then) - set(now[name]) for name, then in RELEASED["json"].items()}
    assert not {name: each for name, each in lost.items() if each}


def test_documented_attributes_are_still_there(tmp_path):
    now = surface.things(tmp_path)
    lost = [
        (thing, name)
        for thing, names in RELEASED["attributes"].items()
        for name in names
        if not hasattr(now[thing], name)
    ]
    assert not lost
