"""A web page's text as Markdown. Nothing that it links to is fetched. For the child process only."""

from __future__ import annotations

import re

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_UNSEEN = "head, script, style, template, svg, [hidden]"


def markdown(page: str) -> str:
    soup = BeautifulSoup(page, "lxml")  # which closes the tags that HTML lets a page leave open
    for unseen in (*soup.select(_UNSEEN), *soup.find_all(style=re.compile(r"display\s*:\s*none"))):
        unseen.extract()
    for image in soup.select("img"):  # its address may hold the whole picture
        image.replace_with(str(image.get("alt", "")))
    for frame in soup.select("table:has(table)"):  # it only lays out the page, and would flatten those in it
        for part in (frame, *frame.select(":scope > tr, :scope > * > tr")):
            for each in (part, *part.find_all(["td", "th", "tbody", "thead"], recursive=False)):
                each.name = "div"
    for text in soup.find_all(string=re.compile(r"\|")):
        if text.find_parent(["td", "th"]):
            text.replace_with(type(text)(text.replace("|", r"\|")))
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return converter.convert_soup(soup).strip()
