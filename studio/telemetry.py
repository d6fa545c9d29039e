"""OpenTelemetry's tracer, if the standard variables turn it on. Nothing of it is imported otherwise."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer, TracerProvider

_SWITCHES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER")
_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}

_FLUSH_SECONDS = 1.0

_setting_up = Lock()
_overdue: set[Future[None]] = set()


def tracer() -> Tracer | None:
    if not any(map(os.environ.get, _SWITCHES)):
        return None
    if _setting("OTEL_SDK_DISABLED") == "true" or _setting("OTEL_TRACES_EXPORTER") == "none":
        return None
    with _setting_up:
        return _tracer()


def flush() -> None:
    """Send the spans that have ended, since a worker may be killed between runs.

    It waits only briefly, and not at all while the collector still owes an earlier answer.
    """
    if _overdue or tracer() is None or not (force_flush := getattr(_provider(), "force_flush", None)):
        return
    sending: Future[None] = Future()

    def send() -> None:
        try:
            force_flush()
        finally:
            sending.set_result(None)

    Thread(target=send, name="studio-spans", daemon=True).start()
    if wait([sending], _FLUSH_SECONDS).not_done:
        _overdue.add(sending)
        sending.add_done_callback(_overdue.discard)


def wants_content() -> bool:
    asked = _setting("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    return asked in ("true", "span_only", "span_and_event")


@contextmanager
def current(span: Span) -> Iterator[None]:
    """Nest the spans of a block in this one. An error's text is content, so it is left to `note_failure`."""
    from opentelemetry.trace import use_span

    with use_span(span, record_exception=False, set_status_on_exception=False):
        yield


def note_failure(span: Span, kind: str, message: str | None) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR, message if wants_content() else None)


def present(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


@cache
def _tracer() -> Tracer | None:
    from importlib.metadata import version

    try:
        return _provider().get_tracer("graph-studio", version("graph-studio"))
    except ImportError:
        why = 'It needs an extra: pip install ".[otel]" in Graph Studio\'s checkout.'
    except ValueError as error:
        why = str(error)
    except Exception as error:  # of a provider or an exporter that a variable names
        why = f"Setting them up raised {error!r}. Check those variables."
    logging.getLogger("studio").warning("The OTEL_ variables ask for traces, but none are sent. %s", why)
    return None


@cache
def _provider() -> TracerProvider:
    from opentelemetry import trace

    programs = trace.get_tracer_provider()
    return _own_provider() if isinstance(programs, trace.ProxyTracerProvider) else programs


def _own_provider() -> TracerProvider:
    """It is not made the global one, which would also export what other libraries put in their spans."""
    from importlib.metadata import entry_points

    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "graph-studio"}))
    provider, installed = (
        TracerProvider(resource=resource),
        entry_points(group="opentelemetry_traces_exporter"),
    )
    protocol = _setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or _setting("OTEL_EXPORTER_OTLP_PROTOCOL")
    for name in map(str.strip, (_setting("OTEL_TRACES_EXPORTER") or "otlp").split(",")):
        exporter = _OTLP.get(protocol or "http/protobuf", protocol) if name == "otlp" else name
        if exporter not in installed.names:
            raise ValueError(
                f'No exporter "{exporter}" is installed. Install it, or use OTLP by http/protobuf.'
            )
        provider.add_span_processor(BatchSpanProcessor(installed[exporter].load()()))
    return provider
