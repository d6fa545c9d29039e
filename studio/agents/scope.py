"""Keeping the recorded calls of one tool call, or one conversation, apart from the rest of their node.

Calls and questions of one name are told apart by their order. That order shifts on replay when a
finished tool is skipped, or when work runs side by side, unless each has names of its own.
"""

from __future__ import annotations

from dataclasses import replace
from hashlib import sha256
from typing import Any, Literal, cast

from studio.engine.node_api import Answer, NodeAttempt, Question, RecordedCall


def scoped(attempt: NodeAttempt, key: str) -> NodeAttempt:
    return cast(NodeAttempt, _Scoped(attempt, f" #{sha256(key.encode()).hexdigest()[:8]}"))


class _Scoped:
    def __init__(self, attempt: NodeAttempt, suffix: str) -> None:
        self._attempt = attempt
        self._suffix = suffix

    def call(self, kind: Literal["model", "tool", "once", "http"], name: str) -> RecordedCall:
        return self._attempt.call(kind, name + self._suffix)

    def ask(self, question: Question) -> Answer:
        return self._attempt.ask(replace(question, name=question.name + self._suffix))

    def has_asked(self, name: str) -> bool:
        return self._attempt.has_asked(name + self._suffix)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._attempt, name)
