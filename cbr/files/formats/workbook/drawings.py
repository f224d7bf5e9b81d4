"""Pictures, charts, notes and controls, moved as records are deleted."""

import html
import re
from xml.dom.minidom import Document, Element

from cbr.files.formats.workbook import references
from cbr.files.formats.workbook.package import (
    Package,
    Tab,
    children,
    elements,
    parent,
    remove,
    set_text,
    text_in,
)
from cbr.files.formats.workbook.references import Deletion, RowMap, cannot_carry, loses_a_reference
from cbr.files.formats.workbook.sheet import element_pattern

# Notes and controls are drawn in VML, which is not always well-formed XML.
_SHAPE, _NOTE_ROW, _ANCHOR = map(element_pattern, [b"shape", b"Row", b"Anchor"])
_LINKED_CELLS = re.compile(
    rb'(?<=:FmlaLink>)[^<]+|(?<=:FmlaRange>)[^<]+|(?<=fmlaLink=")[^"]+|(?<=fmlaRange=")[^"]+'
)
_CACHES = ("numCache", "strCache", "multiLvlStrCache", "lvl", "dlblRangeCache")
_TOP, _BOTTOM = 2, 6  # Among the eight numbers of a VML anchor.


def follow_in_drawings(package: Package, tab: Tab, deletion: Deletion) -> None:
    """Move what is drawn on any sheet, and the cells that its charts and controls show."""
    home = tab.title.casefold()
    for part in package.related(tab.part, "drawing"):
        for chart in package.related(part, "chart", "chartEx"):
            with package.editing(chart) as document:
                _follow_chart(document, deletion)
        with package.editing(part) as drawing:
            for shape in elements(drawing, "sp"):
                if link := shape.getAttribute("textlink"):
                    shape.setAttribute("textlink", deletion.followed(link, home))
            if home == deletion.title:
                follow_anchors(drawing, deletion.rows)
    for part in package.related(tab.part, "vmlDrawing", "ctrlProp"):
        content = package.read(part)
        if home == deletion.title:
            content = _SHAPE.sub(lambda shape: _moved_shape(shape[0], deletion.rows), content)
        package.write(part, _LINKED_CELLS.sub(lambda link: _link(link[0], home, deletion), content))


def follow_anchors(document: Document, rows: RowMap) -> None:
    """Move each object with its top row, at the same size. A record's picture goes with it."""
    starts = [each for each in elements(document, "from") if children(each, "row")]
    pictures = {
        start
        for start in starts
        if elements(parent(start), "pic") and _row_of(start) in rows.records
    }
    for start in starts:
        top, ends = _row_of(start), children(parent(start), "to")
        is_low = all(_row_of(end) <= top + 1 for end in ends)
        if is_low and parent(parent(start)).localName == "objectPr" and rows.is_deleted(top):
            raise cannot_carry(f"A file is embedded in row {top}")
        is_text_box = is_low and children(parent(start), "sp")
        is_picture = start in pictures and (is_low or len(pictures) > 1)
        if (is_picture or is_text_box) and rows.is_deleted(top):
            remove(parent(start))
        for corner in [start, *ends]:
            set_text(children(corner, "row")[0], str(_row_of(corner) - 1 + rows.place(top) - top))


def _row_of(corner: Element) -> int:
    return int(text_in(children(corner, "row")[0])) + 1


def _moved_shape(shape: bytes, rows: RowMap) -> bytes:
    note, anchor = _NOTE_ROW.search(shape), _ANCHOR.search(shape)
    if not (note or anchor):
        return shape
    numbers = [int(each) for each in anchor[2].split(b",")] if anchor else []
    row = 1 + (int(note[2]) if note else numbers[_TOP])
    if note and rows.is_deleted(row):
        return b""
    rise = row - rows.place(row)
    if note:
        shape = shape.replace(note[0], note[0].replace(note[2], b"%d" % (row - 1 - rise)))
    if anchor:
        rise = min(rise, numbers[_TOP])
        numbers[_TOP] -= rise
        numbers[_BOTTOM] -= rise
        moved = ", ".join(map(str, numbers)).encode()
        shape = shape.replace(anchor[0], anchor[0].replace(anchor[2], moved))
    return shape


def _link(stored: bytes, home: str, deletion: Deletion) -> bytes:
    before = html.unescape(stored.decode())
    after = deletion.followed(before, home)
    if loses_a_reference(before, after):
        raise cannot_carry(f"A control on the sheet {home!r} is tied to the record at {before}")
    return stored if after == before else html.escape(after).encode()


def _follow_chart(chart: Document, deletion: Deletion) -> None:
    for series in elements(chart, "ser"):
        drawn = [
            text_in(f) for each in children(series, "val", "yVal") for f in elements(each, "f")
        ]
        for formula in drawn:
            if loses_a_reference(formula, deletion.followed(formula, None)):
                remove(series)  # It drew deleted records only.
            _follow_points(series, formula, deletion)
    for element in elements(chart, "f"):
        before = text_in(element)
        set_text(element, deletion.followed(before, None))
        if _deleted_rows(before, deletion):
            # A copy of the values, which the spreadsheet makes afresh.
            for cache in children(parent(element), *_CACHES):
                remove(cache)


def _follow_points(series: Element, formula: str, deletion: Deletion) -> None:
    """Keep the colour or label of a single point with its record."""
    if not _deleted_rows(formula, deletion):
        return
    (reference, *others), rows = references.references(formula), deletion.rows
    for point in elements(series, "dPt", "dLbl"):
        if others:
            raise cannot_carry("A chart of several ranges has points with a look of their own")
        index, top = children(point, "idx")[0], reference.area.rows[0]
        row = top + int(index.getAttribute("val"))
        index.setAttribute("val", str(rows.place(row) - rows.place(top)))
        if rows.is_deleted(row):
            remove(point)


def _deleted_rows(formula: str, deletion: Deletion) -> int:
    ours = (each for each in references.references(formula) if deletion.concerns(each, None))
    return sum(deletion.rows.count_deleted(*each.area.rows) for each in ours)
