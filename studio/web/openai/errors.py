"""Refusals and failures in OpenAI's form.

The official clients repeat a request after a 409, a 429 or a 5xx, unless `x-should-retry` says not to. Each
repeat would be a run to pay for, so only a refusal that is known to have started nothing allows one.
"""

from __future__ import annotations

from collections.abc import Mapping

from starlette.responses import Response

from studio.errors import Conflict, Forbidden, NotFound, OverLimit, StoreError, StudioError
from studio.graph.fields import Json
from studio.secrets import redact
from studio.web.api.wire import JsonResponse

_STATUSES = {Forbidden: 403, NotFound: 404, Conflict: 409, OverLimit: 429, StoreError: 503}
_CODES = {403: "forbidden", 404: "not_found", 409: "conflict", 429: "rate_limit_exceeded", 503: "unavailable"}


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        *,
        param: str | None = None,
        retry_after: int | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self._code, self._param, self._retry_after = status, code, param, retry_after

    @classmethod
    def of(cls, error: StudioError) -> Refusal:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        return cls(
            status, str(error), retry_after=error.retry_after if isinstance(error, OverLimit) else None
        )

    @property
    def body(self) -> dict[str, Json]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        error = {
            "message": redact(str(self)),
            "type": "rate_limit_error" if self.status == 429 else kind,
            "param": self._param,
            "code": self._code or _CODES.get(self.status),
        }
        return {"error": error}

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        retry = {"x-should-retry": "false"}
        if self._retry_after is not None:
            retry = {"x-should-retry": "true", "Retry-After": str(self._retry_after)}
        return JsonResponse(self.body, self.status, {**retry, **(headers or {})})
