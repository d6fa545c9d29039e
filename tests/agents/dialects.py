"""What each provider puts on the wire, written from the types in its SDK.

A dialect turns a `Turn` into server-sent events: those that carry the reply, and those that end it.
"""

import json
from dataclasses import dataclass, field


@dataclass
class Turn:
    """One reply. `calls` are (tool, arguments). `tokens` are (input, of which cached, output)."""

    text: str = ""
    calls: list = field(default_factory=list)
    tokens: tuple | None = (1000, 0, 100)
    ending: str = "stop"  # or: length, filter, closed (a clean close, too early), broken, held
    signature: str | None = None  # of reasoning that comes first
    deltas: list = field(default_factory=list)  # that come first, as they are; for Chat Completions only

    @property
    def pieces(self):
        return [self.text[at : at + 6] for at in range(0, len(self.text), 6)]


def event(data, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def halves(arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def chat_completions(turn, model, serial):
    head = {"id": f"chatcmpl-{serial}", "object": "chat.completion.chunk", "created": 1, "model": model}

    def chunk(delta, finish=None):
        return event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    body = [chunk({"role": "assistant", "content": ""}), *map(chunk, turn.deltas)]
    body += [chunk({"content": text}) for text in turn.pieces]
    for index, (name, arguments) in enumerate(turn.calls):
        first, second = halves(arguments)
        opening = {"id": f"call_{serial}_{index}", "type": "function"}
        for part in (
            {**opening, "function": {"name": name, "arguments": first}},
            {"function": {"arguments": second}},
        ):
            body.append(chunk({"tool_calls": [{"index": index, **part}]}))
    usual = "tool_calls" if turn.calls else "stop"
    end = [chunk({}, {"length": "length", "filter": "content_filter"}.get(turn.ending, usual))]
    if turn.tokens:
        read, cached, written = turn.tokens
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        end.append(event({**head, "choices": [], "usage": usage}))
    return body, [*end, "data: [DONE]\n\n"]


def responses(turn, model, serial):
    head = {"id": f"resp_{serial}", "object": "response", "created_at": 1, "model": model, "output": []}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    events, output = [{"type": "response.created", "response": {**head, "status": "in_progress"}}], []

    def item(empty, kind, deltas, whole, **extra):
        at = {"output_index": len(output)}
        events.append(
            {"type": "response.output_item.added", "item": {**empty, "status": "in_progress"}, **at}
        )
        events.extend({"type": kind, "item_id": empty["id"], "delta": text, **at, **extra} for text in deltas)
        output.append({**empty, **whole, "status": "completed"})
        events.append({"type": "response.output_item.done", "item": output[-1], **at})

    if turn.signature:
        item(
            {"type": "reasoning", "id": f"rs_{serial}", "summary": []},
            "",
            [],
            {"encrypted_content": turn.signature},
        )
    if turn.text:
        empty = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": []}
        whole = {"content": [{"type": "output_text", "text": turn.text, "annotations": []}]}
        item(empty, "response.output_text.delta", turn.pieces, whole, content_index=0, logprobs=[])
    for index, (name, arguments) in enumerate(turn.calls):
        empty = {"type": "function_call", "id": f"fc_{serial}_{index}", "name": name, "arguments": ""}
        empty["call_id"] = f"call_{serial}_{index}"
        parts = halves(arguments)
        item(empty, "response.function_call_arguments.delta", parts, {"arguments": "".join(parts)})
    read, cached, written = turn.tokens
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    usage["input_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    reason = {"length": "max_output_tokens", "filter": "content_filter"}.get(turn.ending)
    status = "incomplete" if reason else "completed"
    final = {**head, "output": output, "usage": usage, "status": status}
    final["incomplete_details"] = reason and {"reason": reason}
    events.append({"type": f"response.{status}", "response": final})
    lines = [event({**data, "sequence_number": number}, named=True) for number, data in enumerate(events)]
    return lines[:-1], lines[-1:]


def anthropic_messages(turn, model, serial):
    read, cached, written = turn.tokens
    usage = {"input_tokens": read - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model, "content": []}
    blocks = []
    if turn.signature:
        thought = [
            {"type": "thinking_delta", "thinking": "Hm."},
            {"type": "signature_delta", "signature": turn.signature},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, thought))
    if turn.text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": text} for text in turn.pieces])
        )
    for index, (name, arguments) in enumerate(turn.calls):
        opening = {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": name, "input": {}}
        blocks.append(
            (opening, [{"type": "input_json_delta", "partial_json": text} for text in halves(arguments)])
        )
    body = [{"type": "message_start", "message": {**message, "usage": usage}}]
    for index, (opening, deltas) in enumerate(blocks):
        body.append({"type": "content_block_start", "index": index, "content_block": opening})
        body += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        body.append({"type": "content_block_stop", "index": index})
    usual = "tool_use" if turn.calls else "end_turn"
    reason = {"length": "max_tokens", "filter": "refusal"}.get(turn.ending, usual)
    end = [
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": written}},
        {"type": "message_stop"},
    ]
    return [event(data, named=True) for data in body], [event(data, named=True) for data in end]


def generate_content(turn, model, serial):
    def chunk(parts, usage, **ending):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **ending}
        return event({"candidates": [candidate], "usageMetadata": usage, "modelVersion": model})

    read, cached, written = turn.tokens
    so_far = {"promptTokenCount": read, "cachedContentTokenCount": cached}
    parts = [{"text": text} for text in turn.pieces]
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in turn.calls]
    if turn.signature:
        parts[0]["thoughtSignature"] = turn.signature
    reason = {"length": "MAX_TOKENS", "filter": "SAFETY"}.get(turn.ending, "STOP")
    usage = {**so_far, "candidatesTokenCount": written, "totalTokenCount": read + written}
    return [chunk([part], so_far) for part in parts], [chunk([{"text": ""}], usage, finishReason=reason)]


def openai_refusal(cause, key):
    status, kind, code, message = {
        "key": (401, "invalid_request_error", "invalid_api_key", f"Incorrect API key provided: {key}."),
        "model": (404, "invalid_request_error", "model_not_found", "The model does not exist."),
        "rate": (429, "requests", "rate_limit_exceeded", "Rate limit reached for requests."),
        "quota": (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
        "context": (400, "invalid_request_error", "context_length_exceeded", "Your input exceeds the limit."),
        "down": (503, "server_error", None, "The engine is currently overloaded."),
    }[cause]
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def anthropic_refusal(cause, key):
    status, kind, message = {
        "key": (401, "authentication_error", f"invalid x-api-key {key}"),
        "model": (404, "not_found_error", "model: claude"),
        "rate": (429, "rate_limit_error", "This request would exceed your rate limit."),
        "context": (400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
        "down": (529, "overloaded_error", "Overloaded"),
    }[cause]
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def google_refusal(cause, key):
    too_long = "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."
    status, kind, message = {
        "key": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
        "model": (404, "NOT_FOUND", "models/gemini is not found for API version v1beta."),
        "rate": (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
        "context": (400, "INVALID_ARGUMENT", too_long),
        "down": (503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    }[cause]
    reason = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    details = [reason] if cause == "key" else []
    return status, {"error": {"code": status, "message": message, "status": kind, "details": details}}


BY_PATH = {  # by its end
    "/chat/completions": (chat_completions, openai_refusal),
    "/responses": (responses, openai_refusal),
    "/v1/messages": (anthropic_messages, anthropic_refusal),
    ":streamGenerateContent": (generate_content, google_refusal),
}
