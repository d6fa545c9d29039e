"""OpenTelemetry spans for the calls of models and tools, in the GenAI conventions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from studio.agents.exchange import Message, Model, OnText, Request, Response, as_text
from studio.agents.failures import ModelError
from studio.engine.node_api import Suspended
from studio.engine.parts import files_of, text_of
from studio.graph.fields import Json
from studio.secrets import redact, redact_json
from studio.telemetry import current, note_failure, present, tracer, wants_content

if TYPE_CHECKING:
    from opentelemetry.trace import Span

# Those that the conventions spell otherwise than the ledger does.
_PROVIDERS = {
    "aws": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google": "gcp.gen_ai",
    "mistral": "mistral_ai",
    "x-ai": "x_ai",
}


async def ask_in_span(
    model: Model, request: Request, on_text: OnText, agent: str, thread_id: str
) -> Response:
    attributes = {
        "gen_ai.provider.name": _PROVIDERS.get(model.provider, model.provider),
        "gen_ai.request.model": model.name,
        "gen_ai.output.type": "json" if request.schema else None,
    }
    with _span("chat", model.name, agent, thread_id, attributes) as span:
        if span is not None and wants_content():
            _note_content(span, "gen_ai.input.messages", list(map(_message, request.messages)))
            if request.system:
                _note_content(span, "gen_ai.system_instructions", [_text(request.system)])
        response = await model.ask(request, on_text)
        if span is not None:
            _note_response(span, model, response)
        return response


@contextmanager
def tool_span(
    name: str, asked: Message, arguments: Json, agent: str, thread_id: str
) -> Iterator[Span | None]:
    attributes = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": asked["id"],
        "gen_ai.tool.type": "function",
    }
    with _span("execute_tool", name, agent, thread_id, attributes) as span:
        if span is not None and wants_content():
            _note_content(span, "gen_ai.tool.call.arguments", arguments)
        yield span


def note_tool_result(span: Span | None, result: Json, *, failed: bool) -> None:
    if span is not None and failed:
        note_failure(span, "tool_error", redact(result))
    elif span is not None and wants_content():
        _note_content(span, "gen_ai.tool.call.result", result)


@contextmanager
def _span(
    operation: str, subject: str, agent: str, thread_id: str, more: Mapping[str, str | None]
) -> Iterator[Span | None]:
    if (active := tracer()) is None:
        yield None
        return
    from opentelemetry.trace import SpanKind

    shared = {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": agent,
        "gen_ai.conversation.id": thread_id,
    }
    kind = SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL
    span = active.start_span(f"{operation} {subject}", kind=kind, attributes=present(shared | dict(more)))
    try:
        with current(span):
            yield span
    except Suspended:
        raise
    except BaseException as error:
        note_failure(
            span, error.outcome if isinstance(error, ModelError) else type(error).__name__, redact(str(error))
        )
        raise
    finally:
        span.end()


def _note_response(span: Span, model: Model, response: Response) -> None:
    reason = "tool_call" if response.tool_calls else "stop"
    span.set_attribute("gen_ai.response.finish_reasons", [reason])
    if (usage := response.usage) is not None:
        cost = model.cost(usage)
        figures = {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens or None,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens or None,
            "studio.cost": None if cost is None else float(cost),
        }
        span.set_attributes(present(figures))
    if wants_content():
        reply = _message({"role": "assistant", "content": response.text, "tool_calls": response.tool_calls})
        _note_content(span, "gen_ai.output.messages", [reply | {"finish_reason": reason}])


def _note_content(span: Span, name: str, value: Json) -> None:
    span.set_attribute(name, as_text(redact_json(value)))


def _message(message: Message) -> dict[str, Json]:
    """A file is given by its name, never by its bytes."""
    content = message["content"]
    text = "\n".join(filter(None, [text_of(content), *(f"[{file['name']}]" for file in files_of(content))]))
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message.get("tool_call_id"), "response": text}]
    else:
        parts = [_text(text)] if text else []
        for call in message.get("tool_calls") or ():
            parts.append({"type": "tool_call", **{key: call.get(key) for key in ("id", "name", "arguments")}})
    return {"role": message["role"], "parts": parts}


def _text(text: str) -> dict[str, Json]:
    return {"type": "text", "content": text}
