"""An editor as data, and as text: ``bbnr+crr``, ``any(enn,tomek)`` or ``compact(keep=10%)``."""

import re
from dataclasses import dataclass, field, replace

from cbr.errors import InputError
from maintenance.editor import Editor

NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
SEQUENCE = "+"
RULES = ("any", "majority", "all")
_DEEPEST = 20

Value = int | float | bool | str | None


@dataclass(frozen=True)
class EditorSpec:
    """An editor with the parameters that were set, or a sequence or committee with its parts.

    A parameter that is not listed has its default or, if runs share it, the run's value.
    """

    name: str
    parameters: tuple[tuple[str, Value], ...] = ()  # Sorted by name.
    parts: tuple["EditorSpec", ...] = ()
    # The user's own object, whose class or parameters may be more than text can say.
    prototype: Editor | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, name: str, /, **parameters: Value) -> "EditorSpec":
        """Return the spec of one editor."""
        return cls(name, tuple(sorted(parameters.items())))

    def __str__(self) -> str:
        if self.name == SEQUENCE:
            return SEQUENCE.join(map(str, self.parts))
        settings = [f"{key}={value}" for key, value in self.parameters]
        inside = ",".join([*map(str, self.parts), *settings])
        return f"{self.name}({inside})" if inside else self.name

    @property
    def settings(self) -> dict[str, Value]:
        """The parameters by name."""
        return dict(self.parameters)

    def without(self, **values: Value) -> "EditorSpec":
        """Return the spec less the parameters, its parts' too, that have just these values."""
        return replace(
            self,
            parameters=tuple(each for each in self.parameters if each not in values.items()),
            parts=tuple(part.without(**values) for part in self.parts),
        )


def parse(text: str) -> EditorSpec:
    """Return what an editor's name says. The editors in it need not exist."""
    if not isinstance(text, str):
        raise InputError(f"An editor's name must be text, not {text!r}.")
    return _parse(text, text, 0)


def _parse(text: str, whole: str, depth: int) -> EditorSpec:
    steps = _split(text, SEQUENCE)
    if len(steps) > 1:
        return EditorSpec(SEQUENCE, parts=tuple(_parse(step, whole, depth + 1) for step in steps))
    match = re.fullmatch(rf"\s*({NAME})\s*(?:\((.*)\))?\s*", text, re.DOTALL)
    if match and depth <= _DEEPEST:
        name = match[1]
        inside = _split(match[2], ",") if match[2] else []
        if name in RULES and inside:
            return EditorSpec(name, parts=tuple(_parse(each, whole, depth + 1) for each in inside))
        settings = [re.fullmatch(r"\s*(\w+)\s*=\s*([^()=]*[^()=\s])\s*", each) for each in inside]
        if name not in RULES and all(settings):
            return EditorSpec.of(name, **{each[1]: _value(each[2]) for each in settings if each})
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


def _value(text: str) -> Value:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
