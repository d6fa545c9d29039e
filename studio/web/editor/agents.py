"""An agent's entry in the inspector: its settings, whether its key is set, and a button that tries it."""

from __future__ import annotations

from functools import partial

from studio.agents.choosing.switching import FIRST_REPLIES, switch
from studio.agents.remote.providers import PROVIDERS
from studio.graph import edits
from studio.graph.agent import SCRIPTED, Agent
from studio.graph.edits.base import existing
from studio.graph.fields import Json
from studio.graph.kinds import LlmNode, caption
from studio.graph.model import Graph
from studio.web.editor.connecting.notices import ConnectionStatus
from studio.web.editor.context import EditorContext, PartRef
from studio.web.editor.form import QuickActions, setting
from studio.web.editor.large_editor import offer_large_editor
from studio.web.editor.part_list import Entry
from studio.web.forms.agent_parts import key_variable_input
from studio.web.forms.control import Control
from studio.web.forms.inputs import name_input
from studio.web.kit import fold, toast
from studio.web.kit.buttons import Action

_MODELS = (SCRIPTED, *(f"{provider}:" for provider in PROVIDERS))
_SCRIPT = ("replies", "replies_to")
_HINTS = {
    "base_url": "The address of a compatible server.",
    "price": "US dollars for a million tokens, where the model's price is not known.",
}


def model_summary(agent: Agent) -> str:
    return "scripted stand-in" if agent.model == SCRIPTED else caption(agent.model)


def users_of(graph: Graph, agent: str) -> list[str]:
    return [name for name, node in graph.nodes.items() if isinstance(node, LlmNode) and node.agent == agent]


def instructions_setting(context: EditorContext, agent: PartRef) -> Control:
    control = setting(context, agent, Agent, "instructions")
    offer_large_editor(control, context, agent, "instructions")
    return control


class AgentEntry(Entry):
    section, noun = "agents", "agent"
    empty = (
        "auto_awesome",
        "No agents yet",
        "An agent is a model with its instructions and tools. LLM nodes ask one.",
    )
    _replies: tuple[Control, ...] = ()

    @staticmethod
    def addition(name: str) -> edits.Edit:
        """The edit that adds an agent: a stand-in, so that the graph runs before there is any key."""
        return edits.SetAgent(name, {"model": SCRIPTED, "replies": list(FIRST_REPLIES)})

    def removal(self) -> edits.Edit:
        return edits.RemoveAgent(self.part_ref.name)

    def summary(self) -> str:
        return model_summary(self.context.graph.agents[self.part_ref.name])

    def refresh(self) -> None:
        super().refresh()
        for control in self._replies:
            control.visible = self.context.graph.agents[self.part_ref.name].model == SCRIPTED

    def build(self) -> None:
        context, part_ref = self.context, self.part_ref
        self._tab = self.client  # A name may be applied after this form has gone.
        Control(
            context.bind_custom(context.bind(part_ref, "model").get, self._switch),
            "Model",
            name_input("openai:gpt-5.4-mini", lambda: _MODELS),
            "PROVIDER:NAME, or scripted for an offline stand-in.",
            until_done=True,  # Other settings go with the old model, so half a name is wrong.
        )
        ConnectionStatus(context, part_ref)
        instructions_setting(context, part_ref)
        with setting(context, part_ref, Agent, "tools").field:
            QuickActions(self._tool_actions)
        self._replies = tuple(setting(context, part_ref, Agent, name) for name in _SCRIPT)
        with fold("Connection and limits"):
            self._key_variable()
            for name in Agent.model_fields:
                if name not in ("model", "instructions", *_SCRIPT, "tools", "api_key_env"):
                    setting(context, part_ref, Agent, name, hint=_HINTS.get(name, ""))
        self.refresh()

    def _switch(self, model: Json) -> edits.Edit:
        name = self.part_ref.name
        change = switch(existing(self.context.graph.agents, name, "agent"), model)
        if change.dropped and not self._tab.is_deleted:
            with self._tab:
                toast(f"Removed from {name}: {', '.join(change.dropped)}. Undo brings it all back.")
        return edits.SetAgent(name, change.fields)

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
