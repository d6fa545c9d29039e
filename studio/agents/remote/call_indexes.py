"""Telling apart the tool calls of a Chat Completions stream, which some servers all give one index."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from studio.agents.messages import read_json

if TYPE_CHECKING:
    from openai.types.chat.chat_completion_chunk import ChatCompletionChunk, ChoiceDeltaToolCall


@dataclass
class _Call:
    number: int
    id: str | None
    arguments: list[str] = field(default_factory=list)

    def is_whole(self) -> bool:
        try:
            return isinstance(read_json("".join(self.arguments)), dict)
        except ValueError:
            return False


def separate_calls(stream: Any) -> None:
    """Hook into a stream that has not been read yet. One in another protocol has no such hook."""
    if chunks := getattr(stream, "validate_chunks", None):
        stream.validate_chunks = lambda: _renumbered(chunks())


async def _renumbered(chunks: AsyncIterable[ChatCompletionChunk]) -> AsyncIterator[ChatCompletionChunk]:
    by_index: dict[int | None, list[_Call]] = {}
    async for chunk in chunks:
        delta = chunk.choices[0].delta if chunk.choices else None
        for piece in (delta and delta.tool_calls) or ():
            calls = by_index.setdefault(piece.index, [])
            call = _continued_by(piece, calls)
            if call is None:
                calls.append(call := _Call(sum(map(len, by_index.values())), piece.id))
            call.id = call.id or piece.id
            call.arguments.append(str((piece.function and piece.function.arguments) or ""))
            piece.index = call.number
        yield chunk


def _continued_by(piece: ChoiceDeltaToolCall, calls: list[_Call]) -> _Call | None:
    """The call that the piece belongs to, among those of its index, unless it begins a new one."""
    if not calls:
        return None
    same_id = next((call for call in reversed(calls) if piece.id and call.id == piece.id), None)
    call = same_id or calls[-1]
    if not (piece.function and piece.function.name):
        return call
    has_new_id = piece.id and call.id and same_id is None
    return None if has_new_id or call.is_whole() else call
