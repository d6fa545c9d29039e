"""One Python file in the Code tab: saved as it is typed, and merged with what others save."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import count

from nicegui import ui
from nicegui.events import GenericEventArguments

from studio.errors import NotFound
from studio.graph.fields import Json
from studio.service.workspace.drafts import Drafts
from studio.service.workspace.open_code import OpenCode
from studio.text.line_merge import Clash, Keep, hunks
from studio.web.kit import Button, Text, code_block, row, stack
from studio.web.kit.kept_text import Keeper
from studio.web.kit.typed_text import TypedText

KEY = "code"
_CHOICES: dict[Keep, str] = {"mine": "Keep mine", "theirs": "Take theirs", "both": "Keep both"}


class _Box(TypedText, component="code_box.js"):
    def __init__(self, code: OpenCode, on_edit: Callable[[], None], on_take: Callable[[], None]) -> None:
        super().__init__(code.mine)
        self._code, self._on_edit, self._on_take = code, on_edit, on_take
        self._offers: dict[int, str] = {}
        self._numbers = count()
        self.classes("s-code-box")
        self.props.update(label=f"The code of {code.path}", language=code.language, clashing=[])
        self.on("took", self._took)

    def edited(self) -> None:
        self._code.mine = self.value
        self._on_edit()

    def offer(self, text: str) -> None:
        """Show `text`, unless the browser holds keys that have not arrived here yet."""
        self._offers[number := next(self._numbers)] = text
        changes = [(hunk.start, hunk.end, hunk.lines) for hunk in hunks(self.value, text)]
        self.run_method("offer", number, self.value, changes)

    def show_clashes(self, clashes: list[Clash]) -> None:
        lines = [each.line + n for each in clashes for n in range(max(len(each.mine), 1))]
        if lines != self.props["clashing"]:
            self.props["clashing"] = lines

    def _took(self, event: GenericEventArguments) -> None:
        taken, edit = event.args
        if (text := self._offers.get(taken)) is not None:
            self._last_edit = edit
            self._offers = {number: each for number, each in self._offers.items() if number > taken}
            self._value = self.props["text"] = text
            self._code.rebase(text, text)
            self._on_take()


class CodeView(ui.element):
    def __init__(self, code: OpenCode, drafts: Drafts, on_change: Callable[[], None]) -> None:
        super().__init__()
        self.code, self._drafts, self._on_change = code, drafts, on_change
        self._is_typed = False  # since the last save
        self._drawn: tuple[object, ...] = ()
        with self.classes("s-code-view"):
            self._box = _Box(code, self._edited, self._offer)
            self._trouble = stack("s-code-trouble", role="group", aria_label="Not saved")
        self._trouble.visible = False
        self._keeper = Keeper(
            self._box, (KEY, code.path), code.base, on_restore=self._restored, on_discard=self._discard
        )

    @property
    def is_held(self) -> bool:
        """Whether it holds text that the file does not have."""
        return self._is_typed or self._keeper.held is not None

    def reveal(self, line: int | None, *, focus: bool) -> None:
        if line is not None:
            self._box.run_method("reveal", line, focus)
        elif focus:
            self._box.run_method("focus")

    async def follow_file(self) -> None:
        if not self._drafts.is_held(self._sync):  # If it is, the save that is due reads the file too.
            await self._sync()

    def _edited(self) -> None:
        self._is_typed = True
        self._keeper.set_activity("Saving…")
        self._drafts.hold(self._sync)

    async def _restored(self, base: Json) -> None:
        self.code.rebase(str(base), self._box.value)
        self._is_typed = True
        await self._sync()

    async def _discard(self) -> None:
        self._keeper.discard()
        self._is_typed, self._box.value = False, self.code.base
        self.code.rebase(self.code.base, self.code.base)
        await self._sync()

    async def _choose(self, clash: Clash, keep: Keep) -> None:
        self.code.choose(clash, keep)
        await self._sync()
        if self.code.clashes:
            self.reveal(self.code.clashes[0].line, focus=False)
        else:
            self.reveal(None, focus=True)

    async def _restore_file(self) -> None:
        await self.code.restore()
        await self._sync()

    def _handle_delete(self) -> None:
        self._keeper.let_go()
        self._drafts.finish(self._sync)
        super()._handle_delete()

    async def _sync(self) -> None:
        # The tab may be gone by now. Its text is saved all the same.
        code = self.code
        await code.sync()
        self._keeper.set_base(code.base)
        if code.is_stuck:
            self._keeper.hold(str(code.error or "The same lines were changed elsewhere."))
            self._keeper.set_activity("")
        elif self._is_typed and not self._keeper.is_restoring:
            self._keeper.saved([["text", code.base]])
            if not code.is_unsaved:
                self._is_typed = False
                self._keeper.set_activity("")
        if not self.is_deleted:
            self._offer()
            self._draw()
            self._on_change()

    def _offer(self) -> None:
        code = self.code
        self._keeper.set_base(code.base)
        if not (code.is_unsaved or code.error) and code.on_disk != code.mine:
            self._box.offer(code.on_disk)

    def _draw(self) -> None:
        code = self.code
        self._box.show_clashes(code.clashes)
        first = [(clash, clash.line) for clash in code.clashes[:1]]
        if (drawn := (first, len(code.clashes), str(code.error), code.is_unsaved)) == self._drawn:
            return
        self._drawn, self._trouble.visible = drawn, bool(code.error or code.clashes)
        with self._trouble.clear():
            if code.clashes:
                self._draw_clash(code.clashes[0], len(code.clashes))
            elif code.error:
                Text(str(code.error), "s-wrap", role="alert")
                with row("s-offers"):
                    if isinstance(code.error, NotFound):
                        Button("Restore the file", self._restore_file).classes("s-small")
                    else:
                        Button("Try again", self._sync).classes("s-small")
                    if code.is_unsaved:
                        Button("Discard my edits", self._discard).classes("s-small")

    def _draw_clash(self, clash: Clash, total: int) -> None:
        with row():
            title = f"Conflict, 1 of {total}" if total > 1 else "Conflict"
            Text(f"{title}: this was also changed elsewhere", "s-strong s-grow", role="alert")
            show = partial(self.reveal, clash.line, focus=True)
            Button(f"Line {clash.line}", show, look="quiet").classes("s-small")
        with stack("s-code-sides"):
            for title, lines in (("Mine", clash.mine), ("Theirs", clash.theirs)):
                with stack(role="group", aria_label=title):
                    Text(title, "s-code-side s-small s-strong")
                    code_block("\n".join(lines)) if lines else Text("Removed", "s-muted s-small")
        with row("s-offers"):
            for keep, label in _CHOICES.items():
                Button(label, partial(self._choose, clash, keep)).classes("s-small")
