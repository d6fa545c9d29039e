"""What every page shares: the header with its links, and the body under it."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from nicegui import Client, ui

from studio.service.rights import Caller
from studio.service.subscribers import Subscribers
from studio.web import idle, theme
from studio.web.callers import page_caller
from studio.web.kit import LinkButton, Text, empty_state, icon, row, stack, tag
from studio.web.kit.kept_text import KeptTexts

PAGE_SECONDS = 120  # that a page may take to build: a large graph on a busy machine is slow, not broken

_SECTIONS: tuple[tuple[str, str, str, Callable[[Caller], bool]], ...] = (
    ("Graphs", "/", "hub", lambda caller: caller.may("list graphs")),
    ("Runs", "/runs", "history", lambda caller: caller.may_ever("read")),
    ("Batches", "/batches", "table_rows", lambda caller: caller.may_everywhere("view")),
    ("Evals", "/evals", "fact_check", lambda caller: caller.may_everywhere("view")),
    ("Approvals", "/approvals", "inbox", lambda caller: caller.may("answer")),
    ("Costs", "/costs", "payments", lambda caller: caller.may("view")),
)

made: Subscribers[Frame] = Subscribers()
"""Subscribers are called with each frame as its page is built."""


def graph_address(path: str) -> str:
    """Where the graph at `path`, relative to the project folder, opens."""
    return f"/graph/{quote(path, safe='/:')}"


class Frame:
    """A page's header and body. Fill `lead`, `middle`, `tools` and `body` with `with`.

    A page that is one of the sections names it. Any other page is taken to lie under Graphs, and puts its
    own heading in `lead`.
    """

    def __init__(self, title: str, section: str | None = None) -> None:
        self._title, self._waiting = title, 0
        self._client, self.caller = ui.context.client, page_caller()
        idle.listen()
        KeptTexts()
        with tag("div", "s-frame"):
            with tag("header", "s-header"):
                with row("s-header-side") as self.lead:
                    with tag("a", "s-logo", href="/", aria_label="Graph Studio"):
                        ui.html(theme.LOGO, sanitize=False).classes("s-grow")
                    if section:
                        Text("Graph Studio", "s-title s-clip")
                self.middle = row()
                with row("s-header-side"):
                    self._links(section)
                    if name := self.caller.name:
                        with row("s-caller", title=f"You are using the token of {name}"):
                            icon("account_circle")
                            Text(name, "s-clip", tag="span")
                    theme.theme_switch()
                    self.tools = row()
            self.body = tag("div", "s-body")
        self._show_title()
        made.tell(self)

    def sheet(self) -> ui.element:
        """A centred column in the body, for a page that scrolls."""
        with self.body:
            return stack("s-sheet")

    def set_title(self, title: str) -> None:
        self._title = title
        self._show_title()

    def set_waiting(self, count: int) -> None:
        """Show how many approvals wait, in the header and in the tab's title."""
        self._waiting = count
        self._count.text = (
            f" {count}" if count else ""
        )  # The space separates it from the label when read aloud.
        self._inbox.props["aria-label"] = f"Approvals {count} waiting" if count else "Approvals"
        self._show_title()

    def _links(self, section: str | None) -> None:
        with tag("nav", "s-row s-nav", aria_label="Sections"):
            for name, address, shape, is_open_to in _SECTIONS if section else _SECTIONS[1:]:
                if not is_open_to(self.caller):
                    continue
                with LinkButton("", address, shape, look="quiet") as link:
                    Text(name, "s-nav-label", tag="span")
                    if name == "Approvals":
                        self._count = Text("", "s-count", tag="span", data_waiting=True)
                        self._inbox = link
                link.props.update({"aria-label": name, "title": name})
                if name == section:
                    link.props["aria-current"] = "page"

    def _show_title(self) -> None:
        title = (f"({self._waiting}) " if self._waiting else "") + f"{self._title} · Graph Studio"
        if title != self._client.title:
            with self._client:
                ui.page_title(title)


def dead_end(title: str, message: str) -> None:
    """A whole page that says why there is nothing to show."""
    ui.context.client.status_code = 404
    with Frame(title, "Graphs").sheet(), empty_state("explore_off", title, message):
        LinkButton("All graphs" if page_caller().may("list graphs") else "Approvals", "/", look="primary")


async def store_failed(request: Request, error: Exception) -> Response:
    """The response for any page that cannot be built because the database failed."""
    with Client(ui.page(""), request=request) as client:
        dead_end("The database cannot be read", str(error))
    return client.build_response(request, 503)


def not_found(request: Request) -> Response | None:
    """The response at every address that has no page."""
    if request.url.path.startswith(("/api/", "/_")):
        return JSONResponse({"detail": "Not Found"}, 404)
    dead_end("No such page", f"There is nothing at {request.url.path}.")
    return None
