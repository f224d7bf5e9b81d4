"""What a workbook would still hold of deleted records, outside their cells."""

from collections.abc import Collection
from xml.dom.minidom import Document

from cbr.files.formats.workbook.package import Package, Tab, elements, remove
from cbr.files.formats.workbook.references import cannot_carry

# Parts that hold copies of cells, by how their names start.
_COPIES = {
    "xl/richData/richValueRel": "pictures inside its cells",
    "xl/cellimages": "pictures inside its cells",
    "xl/model/": "a data model, which keeps a copy of the records",
    "xl/revisions/": "tracked changes, which keep a copy of the records",
}


def refuse_copies(package: Package, tab: Tab, tables: Collection[str]) -> None:
    """Refuse copies of the records that cannot be edited. ``tables`` are on other sheets."""
    for start, what in _COPIES.items():
        if any(part.startswith(start) for part in package.parts):
            raise cannot_carry(f"The workbook has {what}")
    for part in package.related(package.book, "pivotCacheDefinition"):
        for source in elements(package.xml(part), "worksheetSource", "rangeSet"):
            sheet, name = (source.getAttribute(each).casefold() for each in ("sheet", "name"))
            if sheet == tab.title.casefold() or (not sheet and name not in tables):
                raise cannot_carry("A pivot table keeps a copy of the records")


def forget_in_filters(document: Document, kept: set[str], gone: set[str]) -> None:
    """Leave in each filter only the values that kept records have."""
    days = {text[:10] for text in kept}
    for column in elements(document, "filterColumn"):
        listed = elements(column, "filter", "dateGroupItem", "customFilter")
        for item in listed:
            value = item.getAttribute("val")
            parts = filter(None, map(item.getAttribute, ("year", "month", "day")))
            date = "-".join(part.zfill(2) for part in parts)
            is_in_use = {
                "filter": value in kept,
                "dateGroupItem": bool(date) and any(day.startswith(date) for day in days),
                "customFilter": value in kept or value not in gone,
            }
            if not is_in_use[item.localName or ""]:
                remove(item)
        if listed and not elements(column, "filter", "dateGroupItem", "customFilter"):
            remove(column)


def forget_authors(package: Package, tab: Tab) -> None:
    """Name only those who wrote a note or a comment that is still there."""
    for part in package.related(tab.part, "comments"):
        with package.editing(part) as notes:
            authors, comments = elements(notes, "author"), elements(notes, "comment")
            used = sorted({int(each.getAttribute("authorId") or 0) for each in comments})
            for comment in comments:
                place = used.index(int(comment.getAttribute("authorId") or 0))
                comment.setAttribute("authorId", str(place))
            for at, author in enumerate(authors):
                if at not in used:
                    remove(author)
    threads = [x for each in package.tabs for x in package.related(each.part, "threadedComment")]
    written = b"".join(map(package.read, threads))
    for part in package.related(package.book, "person"):
        with package.editing(part) as persons:
            for person in elements(persons, "person"):
                if person.getAttribute("id").encode() not in written:
                    remove(person)


def forget_pictures(package: Package, tab: Tab) -> None:
    """Drop the pictures and links that nothing shows any more, and the workbook's own preview."""
    for part in package.related(tab.part, "drawing", "vmlDrawing"):
        content = package.read(part)
        unused = {x.id for x in package.relations(part) if f'"{x.id}"'.encode() not in content}
        kinds = ("image", "hyperlink", "hdphoto")
        package.unlink(part, {x.id for x in package.relations(part) if x.kind in kinds} & unused)
    package.discard("", "thumbnail")
