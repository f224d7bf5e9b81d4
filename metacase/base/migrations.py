"""The steps that bring a meta-case base's file from each version to the next."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from cbr.errors import InputError
from maintenance.specs import EditorSpec, parse

Document: TypeAlias = dict[str, Any]


def editor_record(editor: EditorSpec) -> Document:
    """Return an editor as it has been stored since version 2."""
    extras = {"parameters": editor.settings, "parts": list(map(editor_record, editor.parts))}
    return {"name": editor.name} | {key: value for key, value in extras.items() if value}


def _from_1(document: Document) -> Document:
    """Version 1 had no list of candidates, and knew each only by a name."""
    candidates: list[Document] = []
    cases = []
    for case in document["cases"]:
        outcomes = []
        for name, values in case["outcomes"].items():
            figures = zip(document["figures"], values, strict=True)
            outcome = {figure: value for figure, value in figures if value is not None}
            candidate = _candidate_called(name, outcome, case.get("cases", 1))
            candidate |= {"k": case.get("k", 3), "vote": "majority", "reasoner": "saved"}
            if candidate not in candidates:
                candidates.append(candidate)
            outcomes.append([candidates.index(candidate), *values])
        cases.append(case | {"outcomes": outcomes})
    return document | {"candidates": candidates, "cases": cases}


def _candidate_called(name: str, outcome: Mapping[str, float], cases: int) -> Document:
    if "nmse" in outcome:  # The powers of two of an SVR's parameters.
        gamma, C, epsilon = (2 ** float(power) for power in name.split(","))
        return {"editor": editor_record(EditorSpec.of("svr", gamma=gamma, C=C, epsilon=epsilon))}
    size = {}
    # A run with `keep` retained its editor under this ending, and with no time. A true sequence
    # with the same name deletes more, since its compact gets only what the first step left.
    sized = re.fullmatch(r"(.+)\+compact\(keep=([\d.e+-]+)%\)", name)
    if sized and "seconds" not in outcome:
        rounding = 0.05 + 100 / max(cases, 1)
        if outcome.get("deleted", 100) <= 100 - float(sized[2]) + rounding:
            name, size = sized[1], {"keep": float(sized[2]) / 100}
    try:
        return {"editor": editor_record(parse(name)), **size}
    except InputError:  # An object whose parameters are more than a name can say.
        return {"editor": {"name": name}, **size}


def _from_2(document: Document) -> Document:
    """Version 2 knew candidates by their positions, and its digests were of plug-ins alone."""
    cases = [
        case
        | {
            "outcomes": {str(position): values for position, *values in case["outcomes"]},
            "digests": {},
        }
        for case in document["cases"]
    ]
    candidates = {str(position): each for position, each in enumerate(document["candidates"])}
    return document | {"candidates": candidates, "cases": cases}


FROM_VERSION: dict[int, Callable[[Document], Document]] = {1: _from_1, 2: _from_2}
