"""The names of editors: ``icf``, ``bbnr+crr``, ``any(enn,tomek)`` and ``compact(keep=10%)``."""

import re
from dataclasses import dataclass, field
from typing import Any

from cbr.errors import InputError
from maintenance.composition import RULES

NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
SEQUENCE = "+"
_DEEPEST = 20


@dataclass(frozen=True)
class Node:
    """An editor's name with its parameters, or a sequence or committee with its parts."""

    name: str
    parts: list["Node"] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)


def parse(text: str) -> Node:
    """Return the tree of an editor's name."""
    if not isinstance(text, str):
        raise InputError(f"An editor's name must be text, not {text!r}.")
    return _parse(text, text, 0)


def _parse(text: str, whole: str, depth: int) -> Node:
    steps = _split(text, SEQUENCE)
    if len(steps) > 1:
        return Node(SEQUENCE, [_parse(step, whole, depth + 1) for step in steps])
    match = re.fullmatch(rf"\s*({NAME})\s*(?:\((.*)\))?\s*", text, re.DOTALL)
    if match and depth <= _DEEPEST:
        name, inside = match[1], _split(match[2], ",") if match[2] else []
        if name in RULES and inside:
            return Node(name, [_parse(member, whole, depth + 1) for member in inside])
        settings = [re.fullmatch(r"\s*(\w+)\s*=\s*([^()=]*[^()=\s])\s*", each) for each in inside]
        if name not in RULES and all(settings):
            return Node(name, parameters={each[1]: _value(each[2]) for each in settings if each})
    raise InputError(
        f"Cannot read the editor {whole!r} at {text.strip()!r}. Write a name (icf), a sequence "
        "(bbnr+crr), a committee (any(enn,tomek)) or parameters (compact(keep=10%))."
    )


def _split(text: str, separator: str) -> list[str]:
    """Split at the separators that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _value(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
