"""`Runs` for one caller's pages. It checks each right, and notes who starts a thread and who answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import NO_OPTIONS, Options
from studio.runtime.run import Pause
from studio.runtime.signalling import Delivery
from studio.service.rights import Caller
from studio.service.runs import FileChange, Runs
from studio.store.listing import Summary


class LimitedRuns:
    """A method that is not named here is only for a caller who may change threads."""

    def __init__(self, runs: Runs, caller: Caller) -> None:
        self._runs, self._caller = runs, caller
        self.with_schemas = runs.with_schemas

    def __getattr__(self, name: str) -> Any:
        def checked(*arguments: Any, **how: Any) -> Any:
            self._caller.require("change")
            return getattr(self._runs, name)(*arguments, **how)

        return checked

    async def graph(self, path: str) -> Graph:
        return await self._runs.graph(await self._runs.startable(self._caller, path))

    async def start(self, path: str, input: object = None, **how: Any) -> str:
        return await self._runs.start(path, input, **self._as_caller(how))

    async def resume(self, thread_id: str, **how: Any) -> None:
        await self._runs.resume(thread_id, **self._as_caller(how))

    async def stop(self, thread_id: str) -> None:
        await self._runs.stop(thread_id, self._caller)

    async def signal(self, thread_id: str, name: str, value: object = None, **how: Any) -> Delivery:
        return await self._runs.signal(thread_id, name, value, **self._as_caller(how))

    async def answer(self, thread_id: str, *, by: str | None = None, **answer: Any) -> Pause:
        return await self._runs.answer(
            thread_id, by=self._caller.signature(by), caller=self._caller, **answer
        )

    async def start_on(self, bundle: Bundle, path: str, input: object, options: Options) -> str:
        self._caller.require("change")
        return await self._runs.start_on(bundle, path, input, replace(options, owner=self._caller.name))

    async def fork(self, thread_id: str, step: int, options: Options = NO_OPTIONS, **how: Any) -> str:
        self._caller.require("change")
        return await self._runs.fork(
            thread_id, step, options=replace(options, owner=self._caller.name), **how
        )

    async def file_changes(self, threads: Sequence[Summary]) -> dict[str, FileChange]:
        """Any other caller's runs go on with their own version, and are not asked about."""
        return await self._runs.file_changes(threads) if self._caller.may("change") else {}

    def _as_caller(self, how: dict[str, Any]) -> dict[str, Any]:
        if how.get("step") or how.get("options", NO_OPTIONS).breakpoints is not None:
            self._caller.require("change")
        return how | {"caller": self._caller}
