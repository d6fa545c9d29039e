"""Credentials that a run is given by a reply, such as the token from a login. No variable holds them."""

from __future__ import annotations

import json
import re
from urllib.parse import quote

from studio.agents.recordings.hiding import CREDENTIAL
from studio.agents.recordings.recording import Recording
from studio.graph.fields import Json

_HARMLESS = re.compile(r"hidden-[\da-f]{8}-\d+|[\d.e+-]+")  # a name of ours, or a number


class Issued:
    """One run's. Each has a name that is the same in every run, and that an offline run gets in its place."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def find(self, kind: str, digest: str, request: Json, reply: Json) -> None:
        """One that the request held is only echoed. It comes from the graph or the case."""
        if kind not in ("http", "tool"):
            return
        sent, names = json.dumps(request, default=repr), dict(self._names)
        for number, found in enumerate(CREDENTIAL.finditer(json.dumps(reply)), 1):
            if (value := found["value"]) not in sent and not _HARMLESS.fullmatch(value):
                for spelling in (value, quote(value), quote(value, safe="")):
                    names.setdefault(spelling, f"hidden-{digest[:8]}-{number}")
        self._names = dict(sorted(names.items(), key=lambda each: -len(each[0])))

    def hide(self, text: str) -> str:
        for value, name in self._names.items():
            text = text.replace(value, name)
        return text

    def hidden_in(self, recording: Recording) -> Recording:
        if not self._names:
            return recording
        reply = self._hidden(recording.reply)
        lacks = recording.offline_only or json.dumps(reply) != json.dumps(recording.reply)
        return recording.model_copy(
            update={"request": self._hidden(recording.request), "reply": reply, "offline_only": lacks}
        )

    def _hidden(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.hide(key): self._hidden(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._hidden(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value
