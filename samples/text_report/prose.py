"""A file's prose: its paragraphs, without markup, code or addresses."""

import json
import re
import unicodedata
from itertools import pairwise

from markdown_it import MarkdownIt

from studio import InputError

MAX_BYTES = 4_000_000
MARKDOWN = {".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd"}

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n\w.*?\n\1\n", re.DOTALL)
_ADDRESS = re.compile(r"\b(https?://|www\.)\S*[^\s.,;:!?)]")


def paragraphs_in(file):
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than {MAX_BYTES // 10**6} MB. Measure it a part at a time.")
    text = _decoded(file.read_bytes())
    if text is None or re.search(r"[\x00-\x08]", text) or text.startswith(("%PDF", "{\\rtf")):
        raise InputError(f"{file} is not plain text. Save it as text or Markdown, in UTF-8.")
    if not text.strip():
        raise InputError(f"{file} is empty. Choose a file with some sentences in it.")
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))
    blocks = _markdown(text) if file.suffix.lower() in MARKDOWN else re.split(r"\n\s*\n", text)
    return [plain for block in blocks if (plain := " ".join(_ADDRESS.sub("", block).split()))]


def _decoded(content):
    for encoding in (json.detect_encoding(content), "cp1252"):  # the first is UTF-8, 16 or 32
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        # Other alphabets, read as Windows-1252, come out as runs of accented letters.
        return None if encoding == "cp1252" and re.search(r"[À-ÿ]{4}", text) else text
    return None


def _markdown(text):
    """The text of paragraphs, also of those in lists and quotations."""
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(_FRONT_MATTER.sub("", text))
    for opening, inline in pairwise(tokens):
        if opening.type == "paragraph_open":
            words = "".join(
                part.content if part.type == "text" else " " * part.type.endswith("break")
                for part in inline.children
            )
            yield re.sub(r"^\[[ xX]\] |\[\^[^\]]+\]:?", "", words)  # tick boxes and footnote marks
