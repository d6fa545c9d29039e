"""Word, PowerPoint, Excel and their kin as Markdown, by anydoc. For the child process only."""

from __future__ import annotations

import re
from io import BytesIO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import anydoc

from studio.documents import limits
from studio.documents.errors import NoText, UnsupportedFile, blank, damaged, locked
from studio.documents.formats import named_format
from studio.documents.reading import Reading
from studio.errors import FileTooLarge

_SLIDE_LIST = "ppt/presentation.xml"
_SLIDE = re.compile(rb"<(?:\w+:)?sldId\s[^>]*:id=[^>]*?(?:/>|>.*?</(?:\w+:)?sldId>)", re.DOTALL)
_LIMITS = {  # anydoc's own
    "max_xml_nodes": "the limit of 2 million XML nodes in one part, which is about 600,000 cells of a sheet",
    "max_entry_bytes": "the limit of 128 MB in one part, once unpacked",
}
_LEFT_OUT = {
    rb'<(?:row|col) [^>]*hidden="(?:1|true)"|<sheet [^>]*state="(?:h|veryH)idden"': (
        "hidden rows, columns or sheets, which were left out. To have them read, unhide them"
    ),
    rb'<c (?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>': (
        "formulas with no saved result, which were read as empty. Open it in Excel, and save it"
    ),
}
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read(data: bytes, name: str) -> Reading:
    try:
        with ZipFile(BytesIO(data)) if data.startswith(b"PK") else ZipFile(BytesIO(), "w") as parts:
            limits.check_unpacked(sum(part.file_size for part in parts.infolist()), name)
            reading = _read(data, parts, name)
            if any(reading.pages):
                return reading
            if any(re.search("(^|/)(media|Pictures)/.", part) for part in parts.namelist()):
                raise NoText(
                    f"{name} has only pictures, with no text to extract. To have a model read it, "
                    "save it as a PDF and give that to an llm node's `attach`."
                )
            raise blank(name)
    except anydoc.EncryptedError:
        raise locked(name) from None
    except anydoc.ResourceLimitError as error:
        limit = _LIMITS.get(error.limit, f"its reader takes ({error.limit})")
        raise FileTooLarge(f"{name} has more than {limit}. Split it.") from None
    except (anydoc.ConvertError, BadZipFile, ElementTree.ParseError):
        raise damaged(name, "an Office file") from None


def _read(data: bytes, parts: ZipFile, name: str) -> Reading:
    match format := anydoc.format_from_bytes(data):
        case None if _ENCRYPTED in data:
            raise locked(name)
        case None if named_format(name) == "office":
            raise damaged(name, "an Office file")
        case None:
            raise UnsupportedFile(
                f"{name} is an archive, or a document of a kind that cannot be read. "
                "Unpack it, or save it as a PDF."
            )
        case "pptx" if _SLIDE_LIST in parts.namelist():
            return Reading(_slides(parts, name), is_paged=True)
        case "xlsx" | "ods":
            sheets = re.split(r"\n\n(?=## )", _markdown(data, format))
            return Reading(sheets, is_paged=True, warnings=_left_out(parts, name))
    text = [*_margins(parts, "header"), _markdown(data, format), *_margins(parts, "footer")]
    return Reading(["\n\n".join(filter(None, text))])


def _markdown(data: bytes, format: anydoc.Format) -> str:
    return anydoc.to_markdown_bytes(data, format, ocr="reject").strip()  # the other choice is a web service


def _slides(parts: ZipFile, name: str) -> list[str]:
    """anydoc does not mark where a slide ends, so it gets a presentation for each."""
    listing = parts.read(_SLIDE_LIST)
    slides = list(_SLIDE.finditer(listing))
    limits.check_pages(len(slides), name)
    with ZipFile(shared := BytesIO(), "w") as copy:
        for part in set(parts.namelist()) - {_SLIDE_LIST}:
            copy.writestr(part, parts.read(part) if part.endswith((".xml", ".rels")) else b"")
    texts = []
    for slide in slides:
        with ZipFile(single := BytesIO(shared.getvalue()), "a") as copy:
            copy.writestr(_SLIDE_LIST, listing[: slides[0].start()] + slide[0] + listing[slides[-1].end() :])
        texts.append(_markdown(single.getvalue(), "pptx"))
    return texts


def _left_out(parts: ZipFile, name: str) -> list[str]:
    """Warnings of what a workbook holds that is not in its text."""
    found = {
        what: None
        for part in parts.namelist()
        if re.fullmatch(r"xl/(workbook|worksheets/[^/]+)\.xml", part)
        for content in [parts.read(part)]
        for sign, what in _LEFT_OUT.items()
        if re.search(sign, content)
    }
    return [f"{name} has {what}." for what in found]


def _margins(parts: ZipFile, which: str) -> list[str]:
    """The lines of a Word file's headers or footers. anydoc leaves them out, but a letterhead is there."""
    lines = [
        "".join(_run_text(item) for item in paragraph.iterfind(".//{*}r/*")).strip()
        for part in sorted(parts.namelist())
        if re.fullmatch(rf"word/{which}\d*\.xml", part)
        for paragraph in ElementTree.fromstring(parts.read(part)).iterfind(".//{*}p")
    ]
    return list(dict.fromkeys(lines))


def _run_text(item: ElementTree.Element) -> str:
    texts = {"t": item.text or "", "tab": "  ", "ptab": "  ", "br": "\n", "noBreakHyphen": "-"}
    return texts.get(item.tag.rpartition("}")[2], "")
