"""Reading secrets from the environment or `.env`, and redacting them from whatever is stored or shown.

A value is hidden if it was looked up here, or if its variable's name looks secret. A short or word-like
value (`ollama`, `8080`) is not, since hiding it would garble ordinary text. Nor is a base address,
which replies repeat in their links.
"""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, quote_plus

from studio.errors import AgentError, GraphError
from studio.graph.fields import Json
from studio.graph.python.projects import folders_upwards, projects_around
from studio.text.decoding import decode

_SECRET_NAME = re.compile(
    r"SECRET|API_?KEY|PASSWORD|(KEY|TOKEN|PASSWD|_PASS|_PAT|CREDENTIALS?|_AUTH)(_?\d+|_ID)?$", re.IGNORECASE
)
_PLACE_NAME = re.compile(r"_(FILE|PATH|DIR)$", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_HOST_NAME = re.compile(r"(HOST|HOSTNAME|DOMAIN)$", re.IGNORECASE)
_ADDRESS = re.compile(
    r"(?P<scheme>https?://)?(\[[\da-f:]+\]|[\w.-]+)(:\d+)?(?P<rest>[/?#].*)?", re.IGNORECASE
)
_PATH_WORD = re.compile(r"([A-Z]?[a-z]{2,15})?\d{0,4}|[A-Z]{1,4}|[a-z]|[vV]\d[a-z\d]{0,7}")

_Pairs = tuple[tuple[str, str], ...]

_seen: dict[str, str] = {}  # value -> the name of its variable


class Variables:
    """The environment and, failing that, `.env`. The file is read once, so its values belong together."""

    def __init__(self, folder: Path, given: Mapping[str, str] | None = None) -> None:
        self._folder, self._given = folder, given or {}
        self._dotenv: dict[str, str] | None = None

    def setting(self, name: str) -> str | None:
        if value := self._given.get(name) or os.environ.get(name, "").strip():
            return value
        if self._dotenv is None:
            self._dotenv = dotenv(self._folder)
        return self._dotenv.get(name) or None

    def secret(self, name: str) -> str | None:
        """Look up a variable, and redact its value from now on."""
        if value := self.setting(name):
            _seen[value] = name
        return value

    def secret_or_address(self, name: str) -> str | None:
        """As `secret`, unless the value is a base address: a host, with at most a path of plain words."""
        value = self.setting(name) or ""
        address = _ADDRESS.fullmatch(value)
        if address and (address["scheme"] or _HOST_NAME.search(name)) and not _SECRET_NAME.search(name):
            rest, is_hook = address["rest"] or "", "hook" in f"{name} {value}".lower()
            is_plain = all(map(_PATH_WORD.fullmatch, re.split(r"[/_.-]", rest)))
            if is_plain and not is_hook:
                return value
            if is_hook and not is_plain:
                _seen[rest] = name  # a server's error quotes the path alone
        return self.secret(name)


def dotenv(folder: Path) -> dict[str, str]:
    """The variables of each `.env` from a graph's folder up to its project's. The nearest file wins."""
    values: dict[str, str] = {}
    for place in _folders_up_to_project(folder):
        values = _variables_in(place / ".env") | values
    _seen.update(_secret_looking(values.items()))
    return values


def dotenv_for(name: str, folder: Path) -> Path:
    """The `.env` in which a variable takes effect: the nearest that sets it, or else the project's."""
    files = [place / ".env" for place in _folders_up_to_project(folder)]
    return next((file for file in files if name in _variables_in(file)), files[-1])


def _variables_in(file: Path) -> dict[str, str]:
    try:  # A virtual environment may have the same name.
        return _parse(file.read_bytes()) if file.is_file() else {}
    except OSError as error:
        raise AgentError(f"{file} cannot be read: {error.strerror}.") from None


def _folders_up_to_project(folder: Path) -> tuple[Path, ...]:
    upwards = folders_upwards(folder.absolute())
    root = next(iter(projects_around(folder)), None) or Path.cwd()
    return upwards[: upwards.index(root) + 1] if root in upwards else (upwards[0], root)


@lru_cache(maxsize=32)
def _parse(content: bytes) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        text, _ = decode(content)
    except GraphError:
        text = content.decode("latin-1")  # Keys are ASCII: a comment in a legacy encoding does not matter.
    values = dotenv_values(stream=io.StringIO(text, newline=None))
    return {name: value.strip() for name, value in values.items() if value}


def redact(text: str) -> str:
    """The text with each secret replaced by its variable's name, as in `[OPENAI_API_KEY]`."""
    return _hide(text, _secrets())


def known_secrets() -> Mapping[str, str]:
    """What `redact` hides, with the names of the variables."""
    return _secrets()


def in_brief(value: object, width: int = 80) -> str:
    """A value as one short line of JSON. It is redacted first, since a cut could leave part of a secret."""
    text = redact(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= width else f"{text[: width - 3]}..."


def redact_json(value: Json) -> Json:
    """A copy of a JSON value with every string in it redacted."""
    secrets = _secrets()

    def walk(part: Json) -> Json:
        if isinstance(part, str):
            return _hide(part, secrets)
        if isinstance(part, Mapping):
            return {walk(key): walk(item) for key, item in part.items()}
        return [walk(item) for item in part] if isinstance(part, list | tuple) else part

    return walk(value)


class RedactedStream:
    """Redacts text that arrives in pieces, holding back a suffix that may be the start of a secret."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._held = ""

    def write(self, piece: str) -> None:
        secrets = _secrets()
        text = _hide(self._held + piece, secrets)
        cut = min((_start_of(secret, text) for secret in secrets), default=len(text))
        self._held = text[cut:]
        if cut:
            self._send(text[:cut])

    def finish(self) -> None:
        if self._held:
            self._send(self._held)


def _start_of(secret: str, text: str) -> int:
    """The index of the longest suffix of `text` that is a prefix of the secret, or else `len(text)`."""
    at = text.find(secret[0], max(len(text) - len(secret), 0))
    while at >= 0 and not secret.startswith(text[at:]):
        at = text.find(secret[0], at + 1)
    return len(text) if at < 0 else at


def _hide(text: str, secrets: Mapping[str, str]) -> str:
    for spelling, name in secrets.items():
        text = text.replace(spelling, f"[{name}]")
    return text


def _secrets() -> Mapping[str, str]:
    """Every spelling of every secret, longest first, with its variable's name."""
    # This runs for every token, and decoding the whole environment takes longer than the rest of a token.
    undecoded = getattr(os.environ, "_data", os.environ).copy()
    return _names_by_spelling(tuple(undecoded.items()), tuple(_seen.copy().items()))


@lru_cache(maxsize=1)
def _names_by_spelling(undecoded: _Pairs, seen: _Pairs) -> Mapping[str, str]:
    environment = [(os.fsdecode(name), os.fsdecode(value)) for name, value in undecoded]
    names = {
        spelling: name
        for value, name in (*_secret_looking(environment), *seen)
        if not _is_too_common(value)
        for spelling in _spellings(value)
    }
    return {spelling: names[spelling] for spelling in sorted(names, key=len, reverse=True)}


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _PLACE_NAME.search(name)


def _secret_looking(variables: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for name, value in variables:
        if is_secret_name(name):
            yield value.strip(), name
        elif password := _PASSWORD_IN_URL.search(value):
            yield password[1], name


def _is_too_common(value: str) -> bool:
    return len(value) < 6 or (len(value) < 12 and (value.isalpha() or value.isdigit()))


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    return {value, quote(raw), quote(raw, safe=""), quote_plus(raw), json.dumps(value)[1:-1]}
