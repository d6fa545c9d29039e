"""The desktop window that `--native` opens in place of a browser."""

from __future__ import annotations

import importlib
import logging
import os
import sys
from collections.abc import Callable

from studio.errors import InputError, install_advice

_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def native_window() -> Callable[[str], None]:
    """A function that shows an address until the window is closed. Raises now if there can be none."""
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
