"""Starting a server: the editor with the browser or window that shows it, or an unattended one."""

from __future__ import annotations

import contextlib
import gc
import os
import re
import secrets
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from studio.errors import InputError
from studio.service.notifications import note_address
from studio.service.studio import Studio
from studio.web.app import create_app
from studio.web.draining import DrainingServer
from studio.web.guard import Guard
from studio.web.listening import DEFAULT_PORT, LOOPBACK, bracketed, listen, local_origin
from studio.web.public_url import PublicUrl
from studio.web.tickets import Tickets
from studio.web.window import native_window


def serve(
    folder: str | Path = ".",
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    open_browser: bool = True,
    native: bool = False,
    db: str | None = None,
    temporal: str | None = None,
) -> None:
    """Serve the editor and the API for a project folder until interrupted."""
    token = _chosen_token() or _random_token()
    window = native_window() if native else None
    with listen(host, port) as listener:
        studio = Studio(Path(folder), db=db, temporal=temporal)
        port = listener.getsockname()[1]
        note_address(studio.database, local_origin(host, port), is_public=False, unattended=False)
        address = f"{local_origin(host, port)}/?token={token}"

        def announce() -> None:
            print(f"Graph Studio is open on {studio.folder}\n\n    {address}\n", flush=True)
            if host not in LOOPBACK:
                print("Whoever has this address can run code here, and it travels unencrypted.", flush=True)
            if open_browser and not native:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        # A chosen token lasts by itself. Where others can connect, a restart must shut them all out.
        tickets = Tickets(studio.folder, port) if host in LOOPBACK and not _chosen_token() else None
        server = uvicorn.Server(_config(studio, announce, token, host, port, tickets=tickets))
        if window is None:
            with contextlib.suppress(KeyboardInterrupt):
                server.run([listener])
            return
        # A window must own the main thread.
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            window(address)
        finally:
            server.should_exit = True
            thread.join()


def serve_unattended(
    folder: Path,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    public_url: str | None = None,
    concurrency: int | None = None,
    rate_limit: int | None = None,
    queue_limit: int | None = None,
    db: str | None = None,
    temporal: str | None = None,
) -> None:
    """Serve the API and the pages that edit nothing, until a signal has it drain."""
    public = None if public_url is None else PublicUrl.parse(public_url)
    chosen = _chosen_token()
    token = chosen or _random_token()
    # Its clients know one port, so it never moves on to the next.
    with listen(host, DEFAULT_PORT if port is None else port) as listener:
        studio = Studio(
            folder,
            db=db,
            temporal=temporal,
            unattended=True,
            concurrency=concurrency,
            rate_limit=rate_limit,
            queue_limit=queue_limit,
        )
        port = listener.getsockname()[1]
        origin = public.origin if public else local_origin(host, port)
        note_address(studio.database, origin, is_public=public is not None, unattended=True)

        def announce() -> None:
            lines = [f"Graph Studio serves {studio.folder} on {bracketed(host)}:{port}", ""]
            if chosen:  # Logs are kept and passed around, and this token outlives the process.
                lines += [f"    {origin}/", "", "In a browser, add ?token= and the value of STUDIO_TOKEN."]
            else:
                lines += [f"    {origin}/?token={token}", "", "Set STUDIO_TOKEN for a token that lasts."]
            if not (public.is_secure if public else host in LOOPBACK):
                lines.append("Whoever has the token can run these graphs, and it travels unencrypted.")
            print("\n".join(lines), flush=True)

        DrainingServer(_config(studio, announce, token, host, port, public), studio).run([listener])


def _config(
    studio: Studio,
    announce: Callable[[], None],
    token: str,
    host: str,
    port: int,
    public: PublicUrl | None = None,
    tickets: Tickets | None = None,
) -> uvicorn.Config:
    def on_ready() -> None:
        gc.freeze()  # or each full collection would scan all the modules, which are never freed
        announce()

    app = create_app(studio, on_ready)
    return uvicorn.Config(
        Guard(
            app, token=token, database=studio.database, host=host, port=port, public=public, tickets=tickets
        ),
        log_level="warning",
        ws="wsproto",
        lifespan="on",
        timeout_graceful_shutdown=10 if studio.unattended else 2,  # hundreds may be owed their 202
        server_header=False,
    )


def _chosen_token() -> str | None:
    token = os.environ.get("STUDIO_TOKEN")
    if token and not re.fullmatch(r"[A-Za-z0-9._~-]+", token):
        raise InputError("STUDIO_TOKEN goes into an address: use only letters, digits and . _ ~ -")
    return token or None


def _random_token() -> str:
    return secrets.token_urlsafe(24)
