"""What a worker has imported, so that it knows when a new process would load something else.

A worker never reloads a module, since many cannot be run twice in one process. It gives way to a new worker,
which has imported the same libraries ahead of time.
"""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any

import studio
from studio.text.files import Stamp, stamp

_EVENTS = frozenset({"exec", "open", "os.listdir", "os.scandir"})
_WRITING = os.O_WRONLY | os.O_RDWR
_NO_FILES = ("/proc/", "/sys/", "/dev/")


class Imports:
    """Notes the user's modules as they load, and the files and folders that they read meanwhile."""

    def __init__(self) -> None:
        sites = [*site.getsitepackages(), site.getusersitepackages()]
        sites = [folder for folder in sites if folder != sys.prefix]  # as on Windows
        self._sites = tuple(os.path.join(folder, "") for folder in sites)
        ours = (sysconfig.get_path("stdlib"), *studio.__path__)
        self._installed = (*self._sites, *(os.path.join(folder, "") for folder in ours), "<")
        # Installing or upgrading a package changes the folder that holds it.
        self._stamps: dict[str, Stamp] = {folder: stamp(folder) for folder in sites}
        self._reported = set(sys.modules)
        sys.addaudithook(self._audit)

    def watch(self, file: str | Path) -> None:
        path = os.path.abspath(file)
        if path not in self._stamps and not path.startswith(_NO_FILES):
            self._stamps[path] = stamp(path)

    def have_changed(self) -> bool:
        return any(stamp(path) != seen for path, seen in self._stamps.copy().items())

    def new_libraries(self) -> list[str]:
        """The installed modules that have been imported since the last call, dependencies first."""
        if len(sys.modules) == len(self._reported):
            return []
        modules, known = sys.modules.copy(), self._reported
        self._reported = set(modules)
        return [name for name in modules if name not in known and self._is_library(name, modules[name])]

    def preload(self, libraries: list[str]) -> None:
        for name in libraries:
            with suppress(Exception, SystemExit):  # the run that needs it will meet the error
                import_module(name)
        self._reported = set(sys.modules)

    def _is_library(self, name: str, module: object) -> bool:
        with suppress(AttributeError, TypeError):  # `sys.modules` may hold anything
            spec = object.__getattribute__(module, "__spec__")  # which does not wake a lazy module
            return bool(spec.name == name and spec.origin.startswith(self._sites))
        return False

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        with suppress(OSError, ValueError, AttributeError):  # or the user's own call would fail
            subject = arguments[0]
            if event == "exec":
                if not subject.co_filename.startswith(self._installed):
                    self.watch(subject.co_filename)
                return
            reads = not (isinstance(subject, int) or (event == "open" and arguments[2] & _WRITING))
            if reads and self._is_users_import(sys._getframe(1)):
                self.watch(os.fsdecode(subject or "."))

    def _is_users_import(self, frame: FrameType | None) -> bool:
        """Whether the top level of one of the user's modules has led here, and no further import."""
        while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
            if frame.f_code.co_name == "<module>":
                return not frame.f_code.co_filename.startswith(self._installed)
            frame = frame.f_back
        return False
