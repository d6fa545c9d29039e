"""A strip of tabs over their panels."""

from __future__ import annotations

from collections.abc import Callable

from nicegui import ui

from studio.web.kit.buttons import perform
from studio.web.kit.parts import Text, Tone, row, tag

_ARROWS = """(event) => {
  const tabs = [...event.currentTarget.querySelectorAll("[role=tab]:not(.hidden)")];
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step) return;
  event.stopPropagation();
  const next = tabs.at((tabs.indexOf(document.activeElement) + step) % tabs.length);
  next.focus();
  next.click();
}"""


class Tabs(ui.element):
    """Tabs, added one by one. The first one added is open; `tools` is the free end of the strip."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self.classes("s-tabs")
        self.current: str | None = None
        self._tabs: dict[str, tuple[Text, ui.element]] = {}
        self._listeners: list[Callable[[str], object]] = []
        with self, row("s-tab-strip"):
            self._strip = row("s-tab-list", role="tablist", aria_label=label)
            self._strip.on("keydown", js_handler=_ARROWS)
            self.tools = row()

    def add(self, name: str, *, index: int = -1) -> ui.element:
        """Add a tab, last or at `index`. Returns its panel."""
        with self._strip:
            button = Text(name, "s-tab", tag="button", type="button", role="tab")
            button.on("click", lambda: self._pick(name), args=[])
            button.move(target_index=index)
        with self:
            panel = tag("div", "s-tab-panel", role="tabpanel", aria_label=name, tabindex="0")
        self._tabs[name] = button, panel
        self.open(self.current or name)
        return panel

    def open(self, name: str) -> None:
        """Open a tab. Listeners hear only of those that the user opens."""
        self.current = name
        for other, (button, panel) in self._tabs.items():
            panel.visible = other == name
            button.props.update({"aria-selected": other == name, "tabindex": 0 if other == name else -1})

    def on_open(self, listener: Callable[[str], object]) -> None:
        self._listeners.append(listener)

    def set_label(self, name: str, label: str, tone: Tone = "plain") -> None:
        tab = self._tabs[name][0]
        tab.text, tab.props["data-tone"] = label, tone

    def set_shown(self, name: str, shown: bool) -> None:
        self._tabs[name][0].visible = shown
        if not shown and self.current == name:
            self.open(next((other for other, (tab, _) in self._tabs.items() if tab.visible), name))

    async def _pick(self, name: str) -> None:
        self.open(name)
        for listener in self._listeners:
            await perform(listener, name)
