"""Imports a project's Python files into a package of their own.

So two projects can each have a `steps.py` and a `helpers.py` in one process, and `sys.path` stays as it
is. Within such a file, `import helpers` finds the sibling. Once any of the files changes, all load afresh.
"""

from __future__ import annotations

import builtins
import importlib
import itertools
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

from studio.graph.text import Stamp, stamp

PREFIX = "_studio_project_"

_lock = RLock()
_numbers = itertools.count(1)
_packages: dict[tuple[Path, ...], _Package] = {}


class _Loader(SourceFileLoader):
    package: _Package

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would miss an edit of the same length within one second.
        self.package.stamps[self.path] = stamp(self.path)
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self.package.import_sibling}
        super().exec_module(module)


class _Package:
    """The modules of some folders, and the finder that `importlib` asks for them."""

    def __init__(self, folders: tuple[Path, ...], *, adopt: bool) -> None:
        self.name = f"{PREFIX}{next(_numbers)}"
        self.folders = folders
        self.adopt = adopt
        self.stamps: dict[str, Stamp] = {}
        self.files: dict[str, Path] = {}
        self.modules: dict[Path, ModuleType] = {}
        spec = ModuleSpec(self.name, None, is_package=True)
        spec.submodule_search_locations = [str(folder) for folder in folders]
        sys.modules[self.name] = module_from_spec(spec)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(f"{self.name}."):
            return None
        PathFinder.invalidate_caches()
        file = self.files.get(name)
        spec = spec_from_file_location(name, file) if file else PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader = _Loader(name, spec.loader.path)
            loader.package = self
        return spec

    def load(self, file: Path) -> ModuleType:
        if file not in self.modules:
            self.modules[file] = self._imported_already(file) or self._import(file)
        return self.modules[file]

    def _import(self, file: Path) -> ModuleType:
        parts = file.relative_to(self.folders[0]).with_suffix("").parts
        name = ".".join([self.name, *(part.replace(".", "_") for part in parts if part != "__init__")])
        self.files[name] = file
        return importlib.import_module(name)

    def _imported_already(self, file: Path) -> ModuleType | None:
        """A script that has imported the file itself shares its classes and globals with the graph."""
        for name, module in list(sys.modules.items()) if self.adopt else ():
            if not name.startswith(PREFIX) and self._adopts(module, file):
                return module
        return None

    def _adopts(self, module: object, file: Path) -> bool:
        path = vars(module).get("__file__") if type(module) is ModuleType else None
        if self.adopt and path and path.endswith(file.name) and os.path.realpath(path) == str(file):
            self.stamps.setdefault(path, stamp(path))
            return True
        return False

    def is_sibling(self, name: str) -> bool:
        if name in sys.stdlib_module_names or name == "studio":
            return False
        for folder in self.folders:
            for file in (folder / name / "__init__.py", folder / f"{name}.py"):
                if file.is_file():
                    return not self._adopts(sys.modules.get(name), file)
        # As in Python itself, a bare folder gives way to an installed package.
        bare = any((folder / name).is_dir() for folder in self.folders)
        return bare and name not in sys.modules and find_spec(name) is None

    def import_sibling(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or not self.is_sibling(top):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.name}.{top}"]

    def is_stale(self) -> bool:
        return any(stamp(path) != seen for path, seen in list(self.stamps.items()))


def import_file(file: Path, folder: Path) -> ModuleType:
    """The module of `file`, which may also import what lies in `folder`. Both paths are resolved."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    folders = tuple(dict.fromkeys((root, file.parent, folder)))
    with _lock:
        package = _packages.get(folders)
        if package is None or package.is_stale():
            # The older package stays importable, for the runs that still use it.
            package = _packages[folders] = _Package(folders, adopt=package is None)
        return package.load(file)
