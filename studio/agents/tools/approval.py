"""Whether a call waits for a person, what that person is asked, and what their answer makes of the call."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace

from studio.agents.scope import scoped
from studio.agents.tools.arguments import Parameters
from studio.agents.tools.ready import Arguments, BadCall, ReadyTool, ToolWork
from studio.engine.node_api import NodeAttempt, Question
from studio.engine.values import thaw
from studio.errors import ExpressionError, did_you_mean
from studio.graph.agent import ToolApproval
from studio.graph.expressions.compiler import compile_expression
from studio.graph.fields import Json
from studio.graph.merge import same
from studio.secrets import redact


@dataclass(frozen=True)
class Call:
    """A call that can be made."""

    tool: ReadyTool
    arguments: Arguments
    work: ToolWork
    edits: Arguments = field(default_factory=dict)  # those of the arguments that a person changed

    @classmethod
    def of(cls, tool: ReadyTool, arguments: Arguments) -> Call:
        if tool.checked is not None:  # its own types know best what it takes
            with suppress(BadCall):
                return cls(tool, arguments, tool.bind(arguments))
        arguments = Parameters(tool.spec.parameters).mended(arguments)
        return cls(tool, arguments, tool.bind(arguments))


class Rejected(Exception):
    """A person rejected the call. The message is for the model."""


class Approval:
    def __init__(self, agent: str, call: Call, attempt: NodeAttempt) -> None:
        self._agent, self._call, self._attempt = agent, call, attempt
        tool = call.tool
        settings = tool.settings.approval
        self._settings = settings if isinstance(settings, ToolApproval) else ToolApproval()
        self._parameters = Parameters(tool.spec.parameters)
        self._values = call.arguments
        if self._settings.when is not None or self._settings.edit:
            defaults = self._parameters.defaults()
            self._values = tool.checked(call.arguments) if tool.checked else defaults | call.arguments

    def decide(self, key: str) -> Call:
        """The call as it is to be made. Raises `Rejected`, or `Suspended` until there is an answer."""
        try:
            is_needed, note = self._is_needed(), ""
        except ExpressionError as error:
            is_needed, note = True, f"It waits because its `when` could not be worked out. {error}"
        # What a person was asked is theirs to decide, even if `when` no longer holds after an edit.
        if not (is_needed or scoped(self._attempt, key).has_asked("")):
            return self._call
        while True:
            answer = scoped(self._attempt, key).ask(self._question(note))
            if answer.choice != "approve":
                comment = f" Their comment: {answer.comment}" if answer.comment else ""
                raise Rejected(f"A person rejected this call, so it was not made.{comment}")
            try:
                return self._edited(thaw(answer.updates))
            except BadCall as error:  # by a rule that is written in Python, and so is not in the schema
                note = f"The tool refused the edit, so the call was not made. {error}"

    def _is_needed(self) -> bool:
        if (when := self._settings.when) is None:
            return True
        # An MCP server may make anything of a value that is not of the type that it asks for.
        if self._call.tool.checked is None and (faults := self._parameters.faults(self._call.arguments)):
            raise ExpressionError(f"The arguments do not fit ({faults}).")
        values = _Names(self._values)
        if "state" not in self._parameters.declared:
            values["state"] = self._attempt.state
        return bool(compile_expression(when)(values))

    def _question(self, note: str) -> Question:
        settings, name, state = self._settings, self._call.tool.name, self._attempt.state
        data: dict[str, Json] = {"agent": self._agent, "tool": name, "arguments": self._shown_arguments()}
        if settings.show:
            data["show"] = {channel: state.get(channel) for channel in settings.show}
        known = {*self._parameters.declared, *self._values}  # an MCP server's tools share one `edit`
        if editable := {each: self._values.get(each) for each in settings.edit if each in known}:
            data |= {"edit": editable, "parameters": self._call.tool.spec.parameters}
        message = f"Let {self._agent} call {name}?\n{redact(note)}".rstrip()
        return Question("tool", message, ("approve", "reject"), data)

    def _shown_arguments(self) -> Arguments:
        """All but the defaults that play no part in the approval."""
        given, read = self._call.arguments, set(self._settings.edit)
        if self._settings.when is not None:
            with suppress(ExpressionError):
                read |= compile_expression(self._settings.when).names
        if not given.keys() <= self._values.keys():  # given by other names, so any of them may be meant
            return given | self._values
        return {name: value for name, value in self._values.items() if name in given or name in read}

    def _edited(self, updates: Arguments) -> Call:
        call = self._call
        edits = {name: value for name, value in updates.items() if not same(value, self._values.get(name))}
        if not edits:
            return call
        # A tool that takes one model may have been given it under the parameter's name.
        match list(call.arguments.items()):
            case [(name, dict(fields))] if name not in self._values:
                arguments = fields
            case _:
                arguments = call.arguments
        return replace(Call.of(call.tool, arguments | edits), edits=edits)


class _Names(dict[str, Json]):
    def __missing__(self, name: str) -> Json:
        raise ExpressionError(f'The call has no argument "{name}".{did_you_mean(name, self)}')
