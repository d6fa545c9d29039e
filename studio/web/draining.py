"""How an unattended server ends: it goes on answering until its running nodes have finished."""

from __future__ import annotations

import asyncio
import os
import socket
from types import FrameType

import uvicorn

from studio.service.studio import Studio
from studio.service.worker_loop import log


class DrainingServer(uvicorn.Server):
    """Drains on the first signal, and then shuts down as if all were well. A second one ends the process."""

    def __init__(self, config: uvicorn.Config, studio: Studio) -> None:
        super().__init__(config)
        self._studio, self._is_signalled = studio, False
        self._draining: asyncio.Task[None] | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._is_signalled:
            os._exit(128 + sig)  # not by the default action, which a container's first process lacks
        self._is_signalled = True

    async def on_tick(self, counter: int) -> bool:
        if self._is_signalled and self._draining is None:
            log.info(
                "Draining: running nodes finish, and their threads go on at the next start. "
                "A second signal ends this at once."
            )
            self._draining = asyncio.create_task(self._studio.drain())
        if self._draining is not None and self._draining.done():
            self._draining.result()
            return True
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        log.info("Stopped.")
