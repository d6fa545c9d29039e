"""An agent's entry in the inspector: its settings, whether its key is set, and a button that tries it."""

from __future__ import annotations

import asyncio
from functools import partial

from nicegui import background_tasks

from studio.agents.probe import probe
from studio.agents.remote.keys import key_status
from studio.agents.remote.providers import PROVIDERS
from studio.errors import StudioError
from studio.graph import edits
from studio.graph.agent import SCRIPTED, Agent
from studio.graph.kinds import caption
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.form import QuickActions, setting
from studio.web.editor.part_list import Entry
from studio.web.forms.agent_parts import key_variable_input
from studio.web.forms.control import Control
from studio.web.forms.inputs import Refreshable, name_input
from studio.web.kit import Button, Text, fold, row
from studio.web.kit.buttons import Action
from studio.web.kit.parts import Tone

_MODELS = (SCRIPTED, *(f"{provider}:" for provider in PROVIDERS))
_HINTS = {
    "base_url": "The address of a compatible server.",
    "price": "US dollars for a million tokens, where the model's price is not known.",
}


class AgentEntry(Entry):
    section, noun = "agents", "agent"
    empty = (
        "auto_awesome",
        "No agents yet",
        "An agent is a model with its instructions and tools. LLM nodes ask one.",
    )
    _replies: Control | None = None

    @staticmethod
    def addition(name: str) -> edits.Edit:
        """The edit that adds an agent: a stand-in, so that the graph runs before there is any key."""
        return edits.SetAgent(name, {"model": SCRIPTED, "replies": ["This is a scripted reply."]})

    def removal(self) -> edits.Edit:
        return edits.RemoveAgent(self.part_ref.name)

    def summary(self) -> str:
        model = self.context.graph.agents[self.part_ref.name].model
        return "scripted stand-in" if model == SCRIPTED else caption(model)

    def refresh(self) -> None:
        super().refresh()
        if self._replies:
            self._replies.visible = self.context.graph.agents[self.part_ref.name].model == SCRIPTED

    def build(self) -> None:
        context, part_ref = self.context, self.part_ref
        Control(
            context.bind(part_ref, "model"),
            "Model",
            name_input("openai:gpt-5.4-mini", lambda: _MODELS),
            "PROVIDER:NAME, or scripted for an offline stand-in.",
        )
        _ConnectionStatus(context, part_ref)
        setting(context, part_ref, Agent, "instructions")
        with setting(context, part_ref, Agent, "tools").field:
            QuickActions(self._tool_actions)
        self._replies = setting(context, part_ref, Agent, "replies")
        with fold("Connection and limits"):
            self._key_variable()
            for name in Agent.model_fields:
                if name not in ("model", "instructions", "replies", "tools", "api_key_env"):
                    setting(context, part_ref, Agent, name, hint=_HINTS.get(name, ""))
        self.refresh()

    def _tool_actions(self) -> dict[str, Action]:
        tools = self.context.graph.agents[self.part_ref.name].tools
        refs = [ref for tool in tools if isinstance(ref := getattr(tool, "call", tool), str)]
        return {f"Edit {ref.rpartition(':')[2]}": partial(self.edit_code, ref) for ref in refs}

    def _key_variable(self) -> None:
        Control(
            self.context.bind(self.part_ref, "api_key_env"),
            "Key variable",
            key_variable_input,
            "The environment variable that holds the key.",
            until_done=True,
        )


class _ConnectionStatus(Refreshable):
    def __init__(self, context: EditorContext, part_ref: PartRef) -> None:
        super().__init__()
        self._context, self._part_ref = context, part_ref
        self._tested: Agent | None = None
        with self.classes("s-readiness s-small"):
            with row():
                self._key = Text("", "s-grow s-wrap")
                self._button = Button("Test", self._test, "bolt").classes("s-small")
            self._result = Text("", "s-wrap", role="status")
        self.refresh()

    def refresh(self) -> None:
        agent = self._context.graph.agents[self._part_ref.name]
        self._button.visible = agent.model != SCRIPTED and self._context.is_editable
        if agent != self._tested:
            self._result.text = ""
        background_tasks.create_lazy(self._look_for_key(agent), name=f"key {self.client.id} {self.id}")

    async def _look_for_key(self, agent: Agent) -> None:
        if agent.model == SCRIPTED:
            _say(
                self._key, "A scripted stand-in: it gives the replies below, whatever it is asked.", "warning"
            )
            return
        try:
            status = await asyncio.to_thread(key_status, agent, self._context.graph.folder)
        except StudioError as error:
            _say(self._key, str(error), "danger")
        else:
            tones: dict[str, Tone] = {"found": "ok", "missing": "danger"}
            _say(self._key, str(status), tones.get(status.state, "plain"))

    async def _test(self) -> None:
        await self._context.studio.drafts.flush()
        if (agent := self._context.graph.agents.get(self._part_ref.name)) is None:
            return
        self._tested = agent
        self._button.set_enabled(False)
        _say(self._result, "Sending one small request…", "plain")
        result = await probe(agent, self._context.graph.folder)
        if not self.is_deleted:
            self._button.set_enabled(True)
        _say(self._result, result.message, "ok" if result.ok else "danger")


def _say(line: Text, text: str, tone: Tone) -> None:
    if not line.is_deleted and line.text != text:
        line.text, line.props["data-tone"] = text, tone
