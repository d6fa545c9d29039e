"""What the chat's pages share. They have no `Frame`, whose header is for those who run the studio."""

from __future__ import annotations

from nicegui import ui

from studio.web import idle, theme
from studio.web.kit import LinkButton, empty_state, row, stack, tag
from studio.web.kit.kept_text import KeptTexts


def bare_page(title: str) -> ui.element:
    ui.page_title(title)
    idle.listen()
    KeptTexts()
    return tag("div", "s-talk")


def sheet(title: str) -> ui.element:
    """A page with one column, and no conversation."""
    with bare_page(title), tag("main", "s-talk-main"):
        with row("s-talk-head s-talk-corner"):
            theme.theme_switch()
        with tag("div", "s-body"):
            return stack("s-sheet s-talk-sheet")


def no_chat(status: int, title: str, hint: str, link: tuple[str, str] = ("All chats", "/chat")) -> None:
    """A whole page that says why there is nothing to show."""
    ui.context.client.status_code = status
    with sheet(title), empty_state("chat_bubble_outline", title, hint):
        LinkButton(*link, look="primary")
