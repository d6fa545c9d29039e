"""Starting the server: the port, the token, and the browser or window that shows it."""

from __future__ import annotations

import contextlib
import errno
import gc
import importlib
import logging
import os
import re
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn

from studio.errors import InputError, install_advice
from studio.service.studio import Studio
from studio.web.app import create_app
from studio.web.guard import EVERY_INTERFACE, Guard

DEFAULT_PORT = 8640
_PORTS_TRIED = 20
# Windows reserves ranges of ports, as for Hyper-V, and refuses those as it does a port in exclusive use.
_TAKEN = (errno.EADDRINUSE, getattr(errno, "WSAEACCES", errno.EADDRINUSE))
_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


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
    """Serve the editor and the API for a project folder until interrupted.

    Without a `port`, the first free one from 8640 is taken; 0 takes any.
    """
    token = _token()
    window = _window() if native else None
    with _listen(host, port) as listener:
        studio = Studio(Path(folder), db=db, temporal=temporal)
        port = listener.getsockname()[1]
        address = f"http://{_name_in_address(host)}:{port}/?token={token}"

        def announce() -> None:
            gc.freeze()  # or each full collection would scan all the modules, which are never freed
            print(f"Graph Studio is open on {studio.folder}\n\n    {address}\n", flush=True)
            if host not in {"127.0.0.1", "localhost", "::1"}:
                print("Whoever has this address can run code here, and it travels unencrypted.", flush=True)
            if open_browser and not native:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        config = uvicorn.Config(
            Guard(create_app(studio, announce), token=token, host=host, port=port),
            log_level="warning",
            ws="wsproto",
            lifespan="on",
            timeout_graceful_shutdown=2,
            server_header=False,
        )
        server = uvicorn.Server(config)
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


def _token() -> str:
    token = os.environ.get("STUDIO_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[A-Za-z0-9._~-]+", token):
        raise InputError("STUDIO_TOKEN goes into an address: use only letters, digits and . _ ~ -")
    return token


def _window() -> Callable[[str], None]:
    install = install_advice("native")
    try:
        webview = importlib.import_module("webview")
    except ImportError:
        raise InputError(f"--native needs pywebview. {install}") from None
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAYS)):  # Qt would abort the process
        raise InputError("--native needs a display, and there is none. Leave it out, to use a browser.")
    logging.getLogger("pywebview").setLevel(logging.CRITICAL)  # it logs a traceback for each toolkit it tries

    def show(address: str) -> None:
        webview.settings["ALLOW_DOWNLOADS"] = True
        webview.create_window("Graph Studio", address, width=1440, height=900, text_select=True)
        try:
            webview.start(private_mode=False)
        except webview.WebViewException as error:
            raise InputError(f"--native cannot open a window. {error} {install}") from None

    return show


def _listen(host: str, port: int | None) -> socket.socket:
    if not host:  # as from an unset variable. The system would take it for every interface.
        raise InputError("--host is empty. Give an address, or leave it out to serve this machine alone.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else (port,):
        try:
            return socket.create_server((host, candidate), family=family)
        except OverflowError:
            raise InputError(f"{candidate} is not a port: give --port a number up to 65535.") from None
        except OSError as error:
            if error.errno not in _TAKEN:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
                raise InputError(
                    f"Cannot listen on {host}, port {candidate}: {cause}. Check --host and --port."
                ) from None
    raise InputError(
        f"Port {port or DEFAULT_PORT} is taken, perhaps by another Graph Studio. "
        "Stop that program, or choose another port with --port."
    )


def _name_in_address(host: str) -> str:
    if host in EVERY_INTERFACE:
        return "[::1]" if ":" in host else "127.0.0.1"
    return f"[{host}]" if ":" in host else host
