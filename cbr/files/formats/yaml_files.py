"""YAML files, read as PyYAML's safe loader reads them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from cbr.cases.cells.column import Value
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.excerpt import Excerpt
from cbr.files.formats import objects
from cbr.files.grid import Address, Grid, Syntax, no_cases
from cbr.files.source import Source
from cbr.files.text import line_numbers

SUFFIXES = (".yaml", ".yml")

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # The first is only there with libyaml.
_BOUND_TOGETHER = (
    "Its records share anchors, or stand together in brackets, so that none can be deleted alone. "
    "Write it as .json."
)


@dataclass(frozen=True, kw_only=True)
class Yaml(Syntax):
    """A record is the lines of an item or an entry, with the comments above them."""

    is_mapping: bool
    indent: int

    def replaced(self, record: str, address: Address, cell: Value) -> str:
        root: Any = yaml.compose(record, _LOADER)
        first = root.value[0]
        return _with_value(record, first[1] if self.is_mapping else first, address.path, cell)

    def joined(self, records: Sequence[str]) -> bytes:
        return super().joined(records or ["{}" if self.is_mapping else "[]"])

    def entry(self, record: str) -> tuple[Any, dict[Any, Any]]:
        document = yaml.load(record + self.glue, _LOADER)
        return next(iter(document.items())) if self.is_mapping else (None, document[0])


def read_yaml(source: Source) -> Grid:
    """Read a list of records, or a mapping from keys to records."""
    marked = source.decoded()
    whole = marked.removeprefix("\ufeff")
    try:
        loader = _LOADER(whole)
        root = loader.get_single_node()
        document = root and loader.construct_document(root)
        has_aliases = "*" in whole and any(
            isinstance(token, yaml.AliasToken) for token in yaml.scan(whole, _LOADER)
        )
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise InputError(f"It is not one plain YAML document ({reason}). Correct it.") from error
    if not document or not isinstance(root, yaml.CollectionNode):
        raise no_cases()
    is_mapping = isinstance(document, dict)
    starts = [(each[0] if is_mapping else each).start_mark.index for each in root.value]
    line_end, by_line_feeds = _line_end(whole), re.sub("\r(?!\n)", "\n", whole)
    edges = _edges(by_line_feeds, starts, root.end_mark.index, is_mapping)
    body = whole[: edges[-1]].removesuffix(line_end)
    syntax = Yaml(
        is_mapping=is_mapping,
        indent=root.start_mark.column,
        head=marked.removesuffix(whole) + whole[: edges[0]],
        glue=line_end,
        tail=whole[len(body) :],
        codec=source.codec,
    )
    records = [whole[start:end].removesuffix(line_end) for start, end in pairwise(edges)]
    are_bound = has_aliases or root.flow_style or not all(records)
    in_parts = objects.Document(syntax, records, _BOUND_TOGETHER if are_bound else "")
    return objects.grid_of_document("yaml", document, line_numbers(by_line_feeds, starts), in_parts)


def yaml_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a new file that is a list or a mapping."""
    document = objects.document_of(excerpts)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True).encode()


def _line_end(text: str) -> str:
    return match[0] if (match := re.search("\r\n?|\n", text)) else "\n"


def _edges(whole: str, starts: list[int], end: int, is_mapping: bool) -> list[int]:
    """Return where each record's lines start, with the comments above them, and where all end."""

    def line_start(at: int) -> int:
        return whole.rfind("\n", 0, at) + 1

    def above(at: int, pattern: str) -> int:
        while at and re.match(pattern, whole[line_start(at - 1) : at]):
            at = line_start(at - 1)
        return at

    bare = list(map(line_start, starts))
    if not is_mapping:  # An item's dash may have a line of its own.
        bare = [
            at if "-" in whole[at:start] else line_start(above(at, r"\s*(#|$)") - 1)
            for at, start in zip(bare, starts, strict=True)
        ]
    comment = rf" {{0,{len(whole[bare[0] :]) - len(whole[bare[0] :].lstrip(' '))}}}#"
    edges = [above(at, comment) for at in bare]
    if edges[1:] == bare[1:]:  # Then the comment at the top is about the file.
        edges[0] = bare[0]
    return [*edges, above(end, comment) if whole[end - 1] == "\n" else end]


def _with_value(record: str, node: Any, path: Sequence[str], cell: Any) -> str:
    """Set one value in a mapping, and leave every other character as it is."""
    old = {key.value: value for key, value in node.value}.get(path[0])
    if path[1:] and isinstance(old, yaml.MappingNode):
        return _with_value(record, old, path[1:], cell)
    if isinstance(old, yaml.SequenceNode):
        cell = tables.as_list(cell)
    for key in reversed(path[1:]):
        cell = {key: cell}
    if old is not None:
        key = next(key for key, value in node.value if value is old)
        start, end = record.index(":", key.end_mark.index) + 1, _end_of(old, record)
        return f"{record[:start]} {_written(cell)}{record[max(start, end) :]}"
    entry = f"{_written(path[0])}: {_written(cell)}"
    if node.flow_style:
        at = node.start_mark.index + 1
        end = node.value[-1][1].end_mark.index if node.value else at
        return f"{record[:end]}{', ' * bool(node.value)}{entry}{record[end:]}"
    end = _end_of(node, record)
    end += len(re.split("[\r\n]", record[end:], maxsplit=1)[0])  # After any comment.
    line_end = _line_end(record)
    return f"{record[:end]}{line_end}{' ' * node.start_mark.column}{entry}{record[end:]}"


def _end_of(node: Any, record: str) -> int:
    """Return where a value's last character is. A block's own mark lies past the lines after it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(record[: node.end_mark.index].rstrip())


def _written(cell: Any) -> str:
    style = '"' if isinstance(cell, str) and not cell.isprintable() else None
    options: Any = {"default_flow_style": True, "allow_unicode": True, "width": 2**30}
    return yaml.safe_dump([cell], default_style=style, **options).strip()[1:-1]
