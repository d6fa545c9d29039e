"""The name under which a person answers. A cookie remembers it, since that outlasts a change of port."""

from __future__ import annotations

from urllib.parse import unquote

from nicegui import ui

from studio.runtime.answers import signed
from studio.service.rights import ADMIN
from studio.web.callers import page_caller
from studio.web.kit import Field, TextBox
from studio.web.values import as_text

_COOKIE, _LONGEST = "studio_reviewer", 100
_REMEMBER = f"""(event) => {{
  const name = encodeURIComponent(event.target.value.toWellFormed());
  document.cookie = `{_COOKIE}=${{name}}; path=/; max-age=31536000; samesite=strict`;
}}"""


class Reviewer(Field):
    def __init__(self) -> None:
        page, caller = ui.context.client, page_caller()
        label = "Your name" if caller.pause else "Reviewer"
        super().__init__(label)
        self.visible = caller.name is None  # A named token signs with its name.
        name = page.storage.setdefault(_COOKIE, unquote(page.request.cookies.get(_COOKIE, ""))[:_LONGEST])
        with self.classes("s-reviewer").on("input", js_handler=_REMEMBER):
            self.box = TextBox(
                label,
                name,
                on_edit=lambda text: page.storage.update({_COOKIE: text}),
                placeholder=as_text(signed(None)["by"] or "Your name") if caller == ADMIN else "Optional",
                most=_LONGEST,
            )

    @property
    def name(self) -> str | None:
        """`None` stands for the user who runs the server."""
        return self.box.value.strip() or None
