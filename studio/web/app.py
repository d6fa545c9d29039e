"""The web application: every page and route, assembled around one project folder."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI
from nicegui import app as pages
from nicegui import run, ui
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from studio.errors import Forbidden, StoreError
from studio.service.studio import Studio
from studio.web import access, frame, graph_page, home, hooks, idle, theme
from studio.web.api.app import ApiInFront
from studio.web.api.wire import MAX_BODY_BYTES
from studio.web.approvals import inbox
from studio.web.batches import page as batches
from studio.web.chat import page as chat
from studio.web.clients import ClientsInFront
from studio.web.costs import page as costs
from studio.web.debugger import opening as debugger
from studio.web.evals import page as evals
from studio.web.files import previews
from studio.web.kit import kept_text
from studio.web.links import page as links
from studio.web.refusals import not_allowed
from studio.web.runs import page as runs


def create_app(studio: Studio, on_ready: Callable[[], None]) -> FastAPI:
    """The unguarded application. NiceGUI's pages are global, so a process can make only one."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with studio.at_work():
            on_ready()
            yield

    app = FastAPI(title="Graph Studio", lifespan=lifespan, docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(ApiInFront, studio=studio)
    app.add_middleware(ClientsInFront, studio=studio)
    theme.install(app)
    kept_text.install(studio.folder)
    frame.made.add(lambda _: idle.busy_while(lambda: _is_saving_or_loading(studio)))
    previews.register(app, studio)
    hooks.register(app, studio)
    home.register(studio)
    graph_page.register(studio)
    debugger.register(studio)
    inbox.register(studio)
    runs.register(studio)
    batches.register(studio)
    evals.register(studio)
    costs.register(studio)
    links.register(studio)
    chat.register(studio)
    access.guard_sockets()

    pages.add_exception_handler(StoreError, frame.store_failed)
    pages.add_exception_handler(Forbidden, lambda _, error: not_allowed(str(error)))
    if sys.platform != "win32":
        # NiceGUI's process pool is never used. Set up to spawn, it would still start a helper process.
        run.process_pool_start_method = "fork"
    ui.run_with(
        app,
        root=frame.not_found,
        title="Graph Studio",
        favicon=theme.LOGO,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,  # A busy machine or a short sleep should not cost a tab its place.
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return app


def _is_saving_or_loading(studio: Studio) -> bool:
    """Tabs share drafts, documents and the runs that they show, so this work counts for each of them."""
    return studio.drafts.is_busy or studio.documents.is_busy or studio.traces.is_loading
