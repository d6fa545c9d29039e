"""LangGraph's `add_messages`, done on the stored messages, so that a write converts only its own."""

from __future__ import annotations

from operator import itemgetter
from typing import Any
from uuid import uuid4

from studio.engine.reducers import Reducer
from studio.engine.typed.codec import Codec
from studio.engine.typed.langchain import is_message_class, role_of, to_langchain
from studio.engine.values import FrozenDict, Unstorable, freeze, thaw
from studio.engine.writes import folded
from studio.graph.fields import Json

_REMOVE_ALL = "__remove_all__"
_id = itemgetter("id")


def is_many(messages: object) -> bool:
    """Whether it is several messages, and not one such as `("user", "Hello")`."""
    is_pair = isinstance(messages, tuple) and len(messages) == 2 and isinstance(messages[0], str)
    return isinstance(messages, list | tuple) and not is_pair


class AddMessages(Reducer):
    """Without a `codec`, a message is stored as all of LangChain's fields and a role."""

    def __init__(self, codec: Codec | None) -> None:
        self._codec = codec and codec.unconstrained
        self._marks = {"role", "id"} if codec else {"role", "id", "type"}
        self._latest: dict[int, tuple[Json, set[str]]] = {}  # the last result and its ids, by its identity

    def operand(self, value: Any, lost: list[object], old: Json = None) -> Json:
        """The messages of a write, each with an id."""
        given = list(value) if is_many(value) else [value]
        if self._codec is not None:
            stored = self._codec.encode(given, lost, old)
        else:
            stored = [each if self._is_stored(each) else _whole(each) for each in given]
        return freeze([each if each.get("id") else {**each, "id": str(uuid4())} for each in stored])

    def replacement(self, value: Any, lost: list[object]) -> Any:
        """A value that takes the conversation's place, as a first input does."""
        if self._codec is not None:
            return self(None, self.operand(value, lost), lost)
        given = list(value) if is_many(value) else [value]
        return [_whole(each) if is_message_class(type(each)) else each for each in given]

    def _is_stored(self, message: object) -> bool:
        return type(message) is FrozenDict and message.keys() >= self._marks and bool(message["id"])

    def __call__(self, old: Json, new: Json, lost: list[object]) -> Json:
        if (kept := self._latest.pop(id(old), None)) is None:
            old = self._settled(old or freeze([]))
        new, present = self._settled(new), kept[1] if kept else set(map(_id, old))
        ids = set(map(_id, new))
        if len(ids) == len(new) and ids.isdisjoint(present) and all(it["role"] != "remove" for it in new):
            longer = folded(old, [("", "extend", new, None)])
            present |= ids
            self._latest = {id(longer): (longer, present)}
            return longer
        by_id = {each["id"]: each for each in old}
        for message in new:
            if message["role"] != "remove":
                by_id[message["id"]] = message
            elif message["id"] == _REMOVE_ALL:
                by_id.clear()
            elif by_id.pop(message["id"], None) is None and message["id"] not in present:
                raise Unstorable("a RemoveMessage", f'No message has its id, "{message["id"]}".')
        return freeze(list(by_id.values()))

    def _settled(self, messages: Json) -> Json:
        """A first input and an edit replace the value, so their messages may still lack ids."""
        try:
            if all(map(_id, messages)) and all(map(self._is_stored, messages[:1] + messages[-1:])):
                return messages
        except (KeyError, TypeError):
            pass
        return self.operand(messages, [])


def _whole(given: object) -> Json:
    try:
        message = to_langchain(thaw(given))
    except ValueError as error:
        raise Unstorable(
            "a value that is not a message", f"{str(error).splitlines()[0].rstrip('.')}."
        ) from None
    return {"role": role_of(message), **freeze(message)}
