"""The agent in an `llm` node's form: the choice of one, its model, and its instructions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from studio.graph import edits
from studio.graph.kinds import LlmNode
from studio.web.editor.agents import AgentEntry, instructions_setting, model_summary, users_of
from studio.web.editor.connecting.notices import ConnectionStatus
from studio.web.editor.context import EditorContext, FormPlace, PartRef
from studio.web.editor.form import QuickActions
from studio.web.forms.control import Control
from studio.web.forms.inputs import Refreshable, SelectInput
from studio.web.kit import Text, stack
from studio.web.kit.buttons import Action

_MOST_NAMED = 4


class NodeAgent(Refreshable):
    def __init__(self, context: EditorContext, node: PartRef, edit_agent: Callable[[str], object]) -> None:
        super().__init__()
        self._context, self._node, self._edit_agent = context, node, edit_agent
        self._shown: PartRef | None = None  # which follows a rename of the agent
        self._sharing: Text | None = None
        with self.classes("s-stack s-tight"):
            choice = Control(
                context.bind(node, "agent"), "Agent", partial(SelectInput, options=self._options)
            )
            with choice.field:
                QuickActions(self._actions)
            self._details = stack("s-nested s-node-agent")
        self.refresh()

    @property
    def _name(self) -> str | None:
        return getattr(self._context.part(self._node), "agent", None)

    def refresh(self) -> None:
        context = self._context
        name = self._name if self._name in context.graph.agents else None
        self._details.visible = name is not None
        if name != (self._shown and self._shown.name):
            self._shown = self._sharing = None
            with self._details.clear():
                if name is not None:
                    self._shown = agent = PartRef("agents", name)
                    ConnectionStatus(context, agent)
                    # What is typed belongs to the agent, also after the node has chosen another.
                    place = FormPlace(context, lambda: (agent.section, agent.name))
                    with place, instructions_setting(context, agent).field:
                        self._sharing = Text("", "s-note")
        if self._sharing is not None and name is not None:
            self._sharing.text = _sharing(
                [user for user in users_of(context.graph, name) if user != self._node.name]
            )

    def _options(self) -> dict[str, str]:
        agents = self._context.graph.agents
        listed = {name: f"{name} · {model_summary(agent)}" for name, agent in agents.items()}
        return listed if self._name else {"": "Choose an agent" if agents else "No agents yet"} | listed

    def _actions(self) -> dict[str, Action]:
        name = self._name
        if not isinstance(self._context.part(self._node), LlmNode):
            return {}
        if name is not None and name not in self._context.graph.agents:
            return {f'Create agent "{name}"': partial(self._add, name)}
        new: dict[str, Action] = {"New agent": self._add_another}
        return new if name is None else {f"Edit {name}": partial(self._edit_agent, name)} | new

    def _add_another(self) -> None:
        agents = self._context.graph.agents
        self._add(edits.free_name(self._node.name if agents else "assistant", agents))

    def _add(self, name: str) -> None:
        use = edits.UpdateNode(self._node.name, {"agent": name})
        self._context.apply(edits.Batch([AgentEntry.addition(name), use]))


def _sharing(others: list[str]) -> str:
    if not others:
        return ""
    named = [f'"{name}"' for name in others[:_MOST_NAMED]]
    more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
    return f"Shared with {', '.join(named)}{more}: a change here applies there too."
