"""Checks of the entries of `notify`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from studio.errors import ExpressionError, Problem, did_you_mean
from studio.graph.expressions.templates import template_names, templates_in
from studio.graph.model import Graph
from studio.graph.notify import EVENTS, TEMPLATE_NAMES, Notify

_SLACK_HOOK = re.compile(r"hooks\.slack\.com/\w+/[^{]+$")
_UNENCODED = re.compile(r"\{\{-?\s*(message|link|graph|thread_id)\s*-?\}\}")


def notify_problems(graph: Graph) -> Iterator[Problem]:
    for index, entry in enumerate(graph.notify):
        for found in _problems_of(entry):
            message = f"notify entry {index + 1}: {found.message}"
            yield replace(found, message=message, field=f"notify.{index}.{found.field}")


def _problems_of(entry: Notify) -> Iterator[Problem]:
    url = (entry.url or "").strip()
    if not entry.on:
        yield Problem(f'It needs "on", with any of {", ".join(EVENTS)}.', field="on")
    if not url:
        yield Problem('It needs a "url", such as "{{ env.SLACK_URL }}".', field="url")
    elif not (url.lower().startswith(("http://", "https://")) or re.match(r"(https?)?\{[{%]", url)):
        yield Problem("The url must start with http:// or https://, or be {{ env.NAME }}.", field="url")
    elif _SLACK_HOOK.search(url):
        message = "This url is a secret, and the graph shows it. Put it in .env, and use {{ env.SLACK_URL }}."
        yield Problem(message, "warning", field="url")
    elif found := _UNENCODED.search(url):
        message = f"{found[0]} goes into the url as it is. Write {{{{ {found[1]} | urlencode }}}}."
        yield Problem(message, "warning", field="url")
    for field, value in (("url", url), ("json", entry.json_), ("headers", [*entry.headers.values()])):
        for text in templates_in(value):
            try:
                unknown = sorted(template_names(text).difference(TEMPLATE_NAMES))
            except ExpressionError as error:
                yield Problem(str(error), field=field)
                continue
            for name in unknown:
                hint = did_you_mean(name, TEMPLATE_NAMES) or f" It reads {', '.join(TEMPLATE_NAMES)}."
                yield Problem(f'A notification has no "{name}".{hint}', field=field)
