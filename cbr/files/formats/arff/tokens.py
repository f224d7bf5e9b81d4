"""The words, quotes and commas of a line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cbr.cases.cells.column import Value, as_text, shown
from cbr.errors import InputError

Cell = str | None
Token = re.Match[str]
Field = list[Token]  # One value. It has several tokens if it has spaces and no quotes.

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
MISSING = ("?", "<null>")

_TOKEN = re.compile(rf"""{QUOTED}|[{{}},]|%.*|[^\s{{}},%'"][^\s{{}},%]*|\S""", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


@dataclass(frozen=True, kw_only=True)
class Record:
    """One line of the data."""

    tokens: list[Token]  # Without its weight, and commas at the end.
    fields: dict[int, Field]  # By attribute. A sparse row leaves some out.
    weight: str | None

    @classmethod
    def of(cls, line: str, width: int) -> "Record":
        """Take a line apart, given how many attributes there are."""
        given = tokens_of(line)
        tokens = without_weight(given)
        is_weighted = len(tokens) < len(given)
        ends_empty = sum(token[0] == "," for token in tokens) == width - 1 and not is_weighted
        while tokens and tokens[-1][0] == "," and not (ends_empty and _is_dense(tokens, width)):
            tokens = tokens[:-1]
        fields = _sparse(tokens[1:-1], width) if is_braced(tokens) else _dense(tokens, width)
        return cls(tokens=tokens, fields=fields, weight=given[-2][0] if is_weighted else None)


def _is_dense(tokens: Sequence[Token], width: int) -> bool:
    return tokens[0][0] != "{" and len(fields_of(tokens)) == width


def _dense(tokens: Sequence[Token], width: int) -> dict[int, Field]:
    fields = fields_of(tokens, width)
    if len(fields) != width:
        raise InputError(f"it has {len(fields)} values, and the header declares {width} attributes")
    return dict(enumerate(fields))


def _sparse(tokens: Sequence[Token], width: int) -> dict[int, Field]:
    words = [token for token in tokens if token[0] != ","]
    if len(words) % 2:
        raise InputError("a sparse row needs an index and a value for each entry")
    indices = [token[0] for token in words[::2]]
    for index in indices:
        if not (index.isdecimal() and len(index) < 10 and int(index) < width):
            raise InputError(f"{shown(index)} is not the index of one of {width} attributes")
    return {int(index): [value] for index, value in zip(indices, words[1::2], strict=True)}


def tokens_of(line: str) -> list[Token]:
    """Return a line's tokens, without its comment."""
    tokens = [token for token in _TOKEN.finditer(line) if token[0][0] != "%"]
    if any(token[0] in ("'", '"') for token in tokens):
        raise InputError("a quote is never closed")
    return tokens


def without_weight(tokens: list[Token]) -> list[Token]:
    """Take off a weight such as ``{0.5}`` that follows something else."""
    is_weighted = len(tokens) > 3 and tokens[-3][0] == "{" and tokens[-1][0] == "}"
    return tokens[:-3] if is_weighted else tokens


def is_braced(tokens: Sequence[Token]) -> bool:
    """Say whether the tokens are a list in braces."""
    return len(tokens) > 1 and tokens[0][0] == "{" and tokens[-1][0] == "}"


def fields_of(tokens: Sequence[Token], expected: int | None = None) -> list[Field]:
    """Return the values between commas or, as Weka allows, between commas and spaces alike."""
    singles = [[token] for token in tokens if token[0] != ","]
    between_commas: list[Field] = [[]]
    for token in tokens:
        if token[0] == ",":
            between_commas.append([])
        else:
            between_commas[-1].append(token)
    if len(between_commas) == 1 or len(singles) == expected != len(between_commas):
        return singles
    return between_commas


def cell_of(field: Field) -> Cell:
    """Return a field's value, or None if it is missing."""
    if not field or field[0][0] in MISSING:
        return None
    return " ".join(unquoted(token[0]) for token in field)


def unquoted(token: str) -> str:
    """Return a token's text without its quotes and escapes."""
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def written(value: Value, quoted: bool = True) -> str:
    """Return a value as a token. Text gets quotes if it needs them, or is asked to."""
    if value is None:
        return "?"
    text = as_text(value)
    is_bare = isinstance(value, int | float) or (not quoted and re.fullmatch(r"[-+.\w]+", text))
    return text if is_bare else f"'{text.translate(_ESCAPED)}'"
