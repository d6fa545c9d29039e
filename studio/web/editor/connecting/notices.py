"""Where the editor says what model an agent has, and offers to connect one."""

from __future__ import annotations

import asyncio
from functools import partial

from nicegui import background_tasks

from studio.agents.remote.keys import key_status
from studio.errors import StudioError
from studio.graph.agent import SCRIPTED, Agent
from studio.graph.kinds import caption
from studio.secrets import redact
from studio.service.connecting import try_agent
from studio.web.editor.connecting.dialog import TITLE, connect_model, stand_ins
from studio.web.editor.context import EditorContext, PartRef
from studio.web.forms.inputs import Refreshable
from studio.web.kit import Button, Text, row
from studio.web.kit.parts import Tone


class StandInNotice(Refreshable):
    """Heads the graph's own settings, which are what a newly opened sample shows."""

    def __init__(self, context: EditorContext) -> None:
        super().__init__()
        self._context = context
        with self.classes("s-stand-ins s-stack s-tight"):
            self._title = Text("", "s-strong")
            Text("A stand-in gives scripted replies, and cannot read.", "s-small")
            with row():
                Button(TITLE, partial(connect_model, context), "power", look="primary")
        self.refresh()

    def refresh(self) -> None:
        count = len(stand_ins(self._context))
        self.visible = self._context.is_editable and count > 0
        self._title.text = "One agent is a stand-in" if count == 1 else f"{count} agents are stand-ins"


class ConnectionStatus(Refreshable):
    """Whether an agent is a stand-in or has its key, with the buttons that connect and test it."""

    def __init__(self, context: EditorContext, agent: PartRef) -> None:
        super().__init__()
        self._context, self._part_ref = context, agent
        self._tested: Agent | None = None
        self._is_testing = False
        with self.classes("s-connection s-small s-stack s-tight"):
            self._key = Text("", "s-wrap")
            with row("s-offers") as self._buttons:
                self._connect = Button("", lambda: connect_model(context, agent.name), "power").classes(
                    "s-small"
                )
                self._test = Button("Test", self._try, "bolt").classes("s-small")
            self._result = Text("", "s-wrap", role="status")
        self.refresh()

    def refresh(self) -> None:
        if (agent := self._context.graph.agents.get(self._part_ref.name)) is None:
            return
        is_real = agent.model not in (SCRIPTED, "")
        self._buttons.visible, self._test.visible = self._context.is_editable, is_real
        self._connect.text = "Change model" if is_real else TITLE
        if agent != self._tested:
            self._result.text = ""
        background_tasks.create_lazy(self._look_for_key(agent), name=f"key {self.client.id} {self.id}")

    async def _look_for_key(self, agent: Agent) -> None:
        if agent.model == SCRIPTED:
            _say(self._key, "A scripted stand-in: it gives set replies, and cannot read.", "warning")
            return
        try:
            status = await asyncio.to_thread(key_status, agent, self._context.graph.folder)
        except StudioError as error:
            _say(self._key, str(error), "danger")
        else:
            tones: dict[str, Tone] = {"found": "ok", "missing": "danger"}
            place = f"At {caption(redact(agent.base_url))}. " if agent.base_url else ""
            _say(
                self._key,
                f"{place}{status}" if agent.model else "It has no model.",
                tones.get(status.state, "plain"),
            )

    async def _try(self) -> None:
        if self._is_testing:
            return
        self._is_testing = True
        try:
            await self._context.studio.drafts.flush()
            graph, name = self._context.graph, self._part_ref.name
            if (agent := graph.agents.get(name)) is None:
                return
            self._tested = agent
            _say(self._result, "Sending one small request…", "plain")
            result = await try_agent(self._context.studio, graph, name, agent)
            if self._context.graph.agents.get(self._part_ref.name) == agent:
                _say(self._result, result.message, "ok" if result.ok else "danger")
        finally:
            self._is_testing = False


def _say(line: Text, text: str, tone: Tone) -> None:
    if not line.is_deleted and line.text != text:
        line.text, line.props["data-tone"] = text, tone
