"""Markdown that anyone may have written."""

from __future__ import annotations

from html import escape
from typing import Any

from markdown_it import MarkdownIt
from nicegui import ui


def _link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return str(renderer.renderToken(tokens, index, options, env))


def _image(_: Any, tokens: Any, index: int, *__: Any) -> str:
    return escape(f"[image: {tokens[index].content or tokens[index].attrs['src']}]")


# A model's text is untrusted: it gets no HTML, and no image, whose URL could leak the chat.
_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True, "linkify": True})
assert _MARKDOWN.linkify is not None
_MARKDOWN.linkify.set({"fuzzy_link": False})  # or steps.py would be a site in Paraguay
_MARKDOWN.add_render_rule("link_open", _link)
_MARKDOWN.add_render_rule("image", _image)


class Markdown(ui.html):
    def __init__(self, text: str = "", classes: str = "") -> None:
        super().__init__(_MARKDOWN.render(text), sanitize=False)
        self._source = text
        self.classes(f"{classes} s-markdown")

    def show(self, text: str) -> None:
        if text != self._source:
            self._source, self.content = text, _MARKDOWN.render(text)
