"""What an .xlsx sheet says and calamine does not report: number formats, hidden rows and formulas."""

from __future__ import annotations

import io
import posixpath
import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol  # type: ignore[import-untyped, unused-ignore]

_BUILT_IN = {"2": "0.00", "4": "#,##0.00", "9": "0%", "10": "0.00%", "22": "m/d/yy h:mm"}
_SUM = re.compile(r"\+?(?:SUM\(|SUBTOTAL\(\d+,)(?:\$?([A-Z]+)\$?\d+:\$?\1\$?(\d+)|\w*\[[^\[\]@]+\])\)")


@dataclass
class Details:
    """Rows and columns count from 0."""

    formats: dict[tuple[int, int], str] = field(default_factory=dict)
    uncomputed: set[tuple[int, int]] = field(default_factory=set)  # formulas with no stored result
    hidden: set[int] = field(default_factory=set)
    sums: set[int] = field(default_factory=set)  # rows with a formula that adds up its own column


def details_of(content: bytes, sheet: str) -> Details | None:
    """`None` for a workbook of another format."""
    if not content.startswith(b"PK"):
        return None
    with ZipFile(io.BytesIO(content)) as archive:
        parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

        def read(part: str) -> Element:
            return fromstring(archive.read(parts[part.lower()]))

        def links(part: str) -> list[tuple[Element, str]]:
            folder, name = posixpath.split(part)
            found = read(posixpath.join(folder, "_rels", f"{name}.rels"))
            paths = (posixpath.join("/", folder, link.attrib["Target"]) for link in found)
            return [(link, posixpath.normpath(path)[1:]) for link, path in zip(found, paths, strict=True)]

        if "_rels/.rels" not in parts:
            return None
        main = next(path for link, path in links("") if link.attrib["Type"].endswith("/officeDocument"))
        if not main.endswith(".xml"):
            return None
        book, linked = read(main), links(main)
        entry = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
        wanted = next(value for name, value in entry.items() if name.endswith("}id"))
        part = next(path for link, path in linked if link.get("Id") == wanted)
        styles = [read(path) for link, path in linked if link.attrib["Type"].endswith("/styles")]
        # A program that writes formulas without computing them stores 0, and asks Excel to compute.
        is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        details, formats, row = Details(), _formats(styles), -1
        with archive.open(parts[part.lower()]) as xml:
            for _, element in iterparse(xml):
                if element.tag.rpartition("}")[2] == "row":
                    row = int(element.get("r", row + 2)) - 1
                    _note_row(details, element, row, formats, is_stale)
                    element.clear()
        return details


def _formats(styles: list[Element]) -> dict[str, str]:
    """Number formats by the number of the style."""
    codes, found = dict(_BUILT_IN), {}
    for root in styles:
        codes |= {
            each.attrib["numFmtId"]: each.attrib["formatCode"] for each in root.iterfind("{*}numFmts/*")
        }
        for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
            if code := codes.get(style.get("numFmtId", "")):
                found[str(number)] = code
    return found


def _note_row(details: Details, element: Element, row: int, formats: dict[str, str], is_stale: bool) -> None:
    if element.get("hidden") in ("1", "true"):
        details.hidden.add(row)
    column = -1
    for cell in element:
        column = xl_cell_to_rowcol(name)[1] if (name := cell.get("r")) else column + 1
        if len(cell) and (code := formats.get(cell.get("s", "0"))):
            details.formats[row, column] = code
        inner = {part.tag.rpartition("}")[2]: part.text or "" for part in cell}
        if "f" not in inner:
            continue
        is_text = "is" in inner or ("v" in inner and cell.get("t") == "str")
        if not (is_text or inner.get("v")) or (is_stale and inner.get("v") == "0"):
            details.uncomputed.add((row, column))
        if added := _SUM.fullmatch(inner["f"]):
            last, own = xl_cell_to_rowcol(f"{added[1]}{added[2]}") if added[1] else (-1, column)
            if own == column and last < row:
                details.sums.add(row)
