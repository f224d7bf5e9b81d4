"""A workbook as what it is: a zip archive of XML parts that name each other."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast
from urllib.parse import unquote
from xml.dom.minidom import Document, Element, Node, Text, parseString
from xml.parsers.expat import ExpatError

from cbr.errors import InputError
from cbr.files.grid import refusing_damage
from cbr.limits import check_bytes

# minidom would write a line break in an attribute bare, and it would then be read as a space.
_BREAK = re.compile(rb"&(?=#(?:9|1[03]|x0*[9aAdD]);)")
_STAND_IN = "\U0010fffd".encode()
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ExpatError)
reading_workbook = partial(refusing_damage, "an xlsx workbook", "Save it as one", _DAMAGE)


@dataclass(frozen=True)
class Relation:
    """A link from one part to another."""

    id: str
    kind: str
    part: str


@dataclass(frozen=True)
class Tab:
    """A sheet, as the workbook lists it."""

    title: str
    part: str
    is_visible: bool
    has_cells: bool


class Package:
    """The parts of a workbook, and the changes made to them."""

    def __init__(self, content: bytes) -> None:
        with reading_workbook():
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        # No part can unpack to more than it declares.
        check_bytes(sum(each.file_size for each in self._archive.infolist()))
        self._changed: dict[str, bytes] = {}
        self.parts = set(self._archive.namelist())

    @cached_property
    def book(self) -> str:
        """The part that lists the sheets."""
        for part in self.related("", "officeDocument"):
            return part
        raise InputError("It is a zip archive, but not an xlsx workbook. Save it as xlsx or CSV.")

    @cached_property
    def tabs(self) -> list[Tab]:
        """The sheets, in their order."""
        relations = {each.id: each for each in self.relations(self.book)}
        return [
            Tab(
                title=sheet.getAttribute("name"),
                part=relation.part,
                is_visible=sheet.getAttribute("state") in ("", "visible"),
                has_cells=relation.kind == "worksheet",
            )
            for sheet in elements(self.xml(self.book), "sheet")
            if (relation := relations.get(relation_id(sheet))) and relation.part in self.parts
        ]

    @cached_property
    def is_from_a_script(self) -> bool:
        """Whether it asks to be calculated on opening, as libraries that cannot calculate do."""
        return any(
            each.getAttribute("fullCalcOnLoad") in ("1", "true")
            and each.getAttribute("calcId") != "0"  # That marks our own request.
            for each in elements(self.xml(self.book), "calcPr")
        )

    def read(self, part: str) -> bytes:
        """Return a part as it now is."""
        with reading_workbook():
            return self._changed.get(part) or self._archive.read(part)

    def write(self, part: str, content: bytes) -> None:
        """Replace a part."""
        self._changed[part] = content

    def xml(self, part: str) -> Document:
        """Return a part as a tree."""
        return parsed(self.read(part))

    @contextmanager
    def editing(self, part: str) -> Iterator[Document]:
        """Yield a part as a tree, and keep any change to it."""
        document = self.xml(part)
        before = serialised(document)
        yield document
        if (after := serialised(document)) != before:
            self.write(part, after)

    def relations(self, part: str) -> list[Relation]:
        """Return the links from a part."""
        if _links_of(part) not in self.parts:
            return []
        folder = "/" + posixpath.dirname(part)
        return [
            Relation(
                id=link.getAttribute("Id"),
                kind=link.getAttribute("Type").rpartition("/")[2],
                part=posixpath.normpath(posixpath.join(folder, target)).lstrip("/"),
            )
            for link in elements(self.xml(_links_of(part)), "Relationship")
            for target in [unquote(link.getAttribute("Target"))]
        ]

    def related(self, part: str, *kinds: str) -> list[str]:
        """Return the parts of these kinds that a part links to."""
        linked = (each.part for each in self.relations(part) if each.kind in kinds)
        return [each for each in linked if each in self.parts]

    def unlink(self, part: str, ids: set[str]) -> None:
        """Remove some links from a part, and the parts to which no other link leads."""
        gone = {each.part for each in self.relations(part) if each.id in ids}
        if not gone:
            return
        with self.editing(_links_of(part)) as links:
            for link in elements(links, "Relationship"):
                if link.getAttribute("Id") in ids:
                    remove(link)
        gone -= {each.part for owner in ["", *self.parts] for each in self.relations(owner)}
        self.parts -= gone
        with self.editing("[Content_Types].xml") as types:
            for override in elements(types, "Override"):
                if override.getAttribute("PartName")[1:] in gone:
                    remove(override)

    def discard(self, owner: str, kind: str) -> None:
        """Remove the parts of one kind that a part links to."""
        self.unlink(owner, {each.id for each in self.relations(owner) if each.kind == kind})

    def to_bytes(self) -> bytes:
        """Return the archive with its changes."""
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for part in dict.fromkeys(self._archive.namelist()):
                if part in self.parts:
                    archive.writestr(zipfile.ZipInfo(part), self.read(part), zipfile.ZIP_DEFLATED)
        return stream.getvalue()


def parsed(content: bytes) -> Document:
    """Return XML as a tree that keeps its prefixes, which Excel depends on."""
    with reading_workbook():
        return parseString(_BREAK.sub(_STAND_IN, content))


def serialised(document: Document) -> bytes:
    """Return a tree as XML."""
    return document.toxml("UTF-8").replace(_STAND_IN, b"&")


def elements(node: Document | Element, *names: str) -> list[Element]:
    """Return the descendants with any of these names, in any namespace, or all of them."""
    found = node.getElementsByTagName("*")
    return [each for each in found if not names or each.localName in names]


def children(node: Node, *names: str) -> list[Element]:
    """As ``elements``, for the direct children."""
    found = (each for each in node.childNodes if isinstance(each, Element))
    return [each for each in found if not names or each.localName in names]


def parent(element: Element) -> Element:
    """Return the element around another."""
    return cast(Element, element.parentNode)


def remove(element: Element) -> None:
    """Take an element out of its tree."""
    if element.parentNode is not None:
        parent(element).removeChild(element)


def text_in(element: Element) -> str:
    """Return an element's own text."""
    return "".join(each.data for each in element.childNodes if isinstance(each, Text))


def set_text(element: Element, text: str) -> None:
    """Replace what an element holds."""
    for child in list(element.childNodes):
        element.removeChild(child)
    element.appendChild(cast(Document, element.ownerDocument).createTextNode(text))


def relation_id(element: Element) -> str:
    """Return the link that an element names, or nothing."""
    return next((value for name, value in element.attributes.items() if name.endswith(":id")), "")


def _links_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
