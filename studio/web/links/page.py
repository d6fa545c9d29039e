"""The page of a link: the form of its one pause, and then what became of that."""

from __future__ import annotations

from nicegui import ui

from studio.runtime.answers import PauseEntry
from studio.service.studio import Studio
from studio.store.pause_links import PATH
from studio.web import idle, theme
from studio.web.access import for_page
from studio.web.approvals import wording
from studio.web.approvals.dialog import Approvals
from studio.web.approvals.form import Form, Reply
from studio.web.frame import PAGE_SECONDS
from studio.web.kit import empty_state, tag
from studio.web.kit.kept_text import KeptTexts
from studio.web.links.gate import GONE


def register(studio: Studio) -> None:
    # The title is what a chat shows of a link, so it tells nothing of the pause.
    @ui.page(PATH + "{secret}", title="Your answer is needed", response_timeout=PAGE_SECONDS)
    async def link_page(secret: str) -> None:
        theme.load_under(PATH + secret)
        idle.listen()
        KeptTexts()
        await _LinkedPause(for_page(studio, "answer")).begin()


class _LinkedPause(Approvals):
    """The dialog is the whole page, so it cannot be put off. Once the pause is over, nothing of it stays."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self._end = tag("div", "s-link-end", role="status")

    async def begin(self) -> None:
        await self.open()
        if not self.is_open:
            self._finish("link_off", *GONE)

    def _opened(self, form: Form) -> None:
        form.fill_the_page()

    async def _answered(self, form: Form, reply: Reply) -> None:
        choice = f"You chose “{wording.label_of(reply.choice, form.pause.choices)}”. " if reply.choice else ""
        self._finish("task_alt", "Your answer is recorded", f"{choice}You can close this page.")
        self._end.props["data-tone"] = "ok"

    def _settle(self, form: Form, entry: PauseEntry | None) -> None:
        """A press may be on its way, so it must be plain that this was not its doing. It names nobody."""
        form.kept.discard()
        is_answered = entry is not None and entry.answer is not None
        fate = "This request was answered elsewhere." if is_answered else wording.fate(entry)
        self._finish("link_off", GONE[0], f"{fate} No answer from this page was used.")

    def _finish(self, shape: str, title: str, hint: str) -> None:
        self.close()
        for preview in [each for each in self._client.layout if isinstance(each, ui.dialog)]:
            preview.delete()
        with self._end.clear():
            empty_state(shape, title, hint)
            ui.page_title(title)
