"""Leaving credentials out of what a recording shows of its request, even those that no variable holds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic_core import to_jsonable_python

from studio.agents.recordings.recording import check_of
from studio.graph.fields import Json
from studio.secrets import Variables, is_secret_name

HIDDEN = "[hidden]"

# In any text: JSON, a form, a url or a header. It is narrow, so that keys of records and of pages stay.
CREDENTIAL = re.compile(
    r"(?:(?<![a-z])|(?<=\\n))(?<!page[_-])(?<!next[_-])(?<!continuation_)"
    r"(?:(?:access|refresh|id|auth|api|session|bearer)?token|(?:client)?secret|password"
    r"|(?:api|secret|private|access)[_-]?key|session[_-]?id|cookie|authorization|jwt)"
    r"""\\*["']? ?[:=] ?\\*["']?(?:bearer |basic )?(?P<value>(?=[a-z.~+/=_-]*\d)[\w.~+/=-]{12,})""",
    re.IGNORECASE | re.ASCII,
)
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_PARAMETER = re.compile(r"(?<![\w.-])([\w.-]+)=([^&#\s]+)")
_CREDENTIALS = ("auth", "authorization", "cookie", "sig", "signature")


def _is_credential(name: str) -> bool:
    return name.lower() in _CREDENTIALS or is_secret_name(name.replace("-", "_"))


def shown_address(text: str) -> str:
    """A url, a body or a command."""
    text = CREDENTIAL.sub(lambda found: found[0].removesuffix(found["value"]) + HIDDEN, text)
    return _PARAMETER.sub(
        lambda found: f"{found[1]}={HIDDEN}" if _is_credential(found[1]) else found[0],
        _LOGIN.sub(f"{HIDDEN}@", text),
    )


def shown_data(value: Json) -> Json:
    if isinstance(value, Mapping):
        return {key: HIDDEN if _is_credential(str(key)) else shown_data(it) for key, it in value.items()}
    return [shown_data(item) for item in value] if isinstance(value, list | tuple) else value


def shown_model(parts: Mapping[str, Json]) -> dict[str, Json]:
    shown = {name: part for name, part in parts.items() if part}
    if "base_url" in shown:
        shown["base_url"] = shown_address(shown["base_url"])
    if "settings" in shown:
        shown["settings"] = settings = shown_data(to_jsonable_python(shown["settings"], fallback=repr))
        if isinstance(settings.get("extra_headers"), dict):
            settings["extra_headers"] = dict.fromkeys(settings["extra_headers"], HIDDEN)
    return shown


class Placeholders(Mapping[str, str]):
    """`env` for a request that is looked up: `[NAME]` for each variable, whether or not it is set."""

    def __init__(self) -> None:
        self._read: set[str] = set()

    def __getitem__(self, name: str) -> str:
        self._read.add(str(name))
        return f"[{name}]"

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def checks(self, folder: Path) -> dict[str, str]:
        """Of those that were read and are set. A new key does not make another request, so keys have none."""
        variables = Variables(folder)
        values = {name: variables.setting(name) for name in sorted(self._read) if not is_secret_name(name)}
        return {name: check_of(value) for name, value in values.items() if value is not None}
