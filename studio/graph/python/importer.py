"""Imports a project's Python files into a package of their own.

So two projects can each have a `steps.py` and a `helpers.py` in one process, and `sys.path` stays as it
is. Within such a file, `import helpers` finds the sibling, or else the one in the project folder. Once any
of the files changes, all load afresh. A process pool is told of the packages, so it can unpickle their names.
"""

from __future__ import annotations

import builtins
import importlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

from studio.graph.python.projects import is_installed_too, projects_around
from studio.graph.python.spawning import call_in_children
from studio.text.files import Stamp, stamp

PREFIX = "_studio_project_"

_Folders = tuple[Path, ...]

_lock = RLock()
_named: dict[str, _Package] = {}
_latest: dict[tuple[_Folders, _Folders], _Package] = {}


class _Loader(SourceFileLoader):
    package: _Package

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would miss an edit of the same length within one second.
        self.package.stamps[self.path] = stamp(self.path)
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self.package.import_sibling}
        super().exec_module(module)


class _Finder:
    """The one entry in `sys.meta_path`, which finds the modules of every package."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        top, dot, _ = name.partition(".")
        if not dot or (package := _named.get(top)) is None:
            return None
        PathFinder.invalidate_caches()
        file = package.files.get(name)
        spec = spec_from_file_location(name, file) if file else PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = loader = _Loader(name, spec.loader.path)
            loader.package = package
        return spec


_finder = _Finder()


@dataclass(eq=False)
class _Package:
    """One load of the Python files in some folders, under a package name of its own."""

    name: str
    folders: _Folders
    projects: list[_Package]  # searched for modules that the folders lack
    adopt: bool  # whether to reuse modules that the program has already imported from these folders
    adopted: set[str] = field(default_factory=set)
    files: dict[str, Path] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    modules: dict[Path, ModuleType] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle with the adopted modules fixed, so that classes keep their names in another process."""
        return _Package, (self.name, self.folders, self.projects, False, set(self.adopted), dict(self.files))

    def install(self) -> None:
        spec = ModuleSpec(self.name, None, is_package=True)
        spec.submodule_search_locations = [str(folder) for folder in self.folders]
        sys.modules[self.name] = module_from_spec(spec)
        if _finder not in sys.meta_path:
            sys.meta_path.insert(0, _finder)
        _named[self.name] = self
        call_in_children(_inherit, dict(_named), dict(_latest))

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
        """The file's module if the script has imported it, so that both share its classes and globals."""
        for name, module in list(sys.modules.items()) if self.adopt else ():
            if not name.startswith(PREFIX) and self._adopts(name, file):
                return module
        return None

    def _adopts(self, name: str, file: Path) -> bool:
        module = sys.modules.get(name)
        path = vars(module).get("__file__") if type(module) is ModuleType else None
        if self.adopt and path and path.endswith(file.name) and os.path.realpath(path) == str(file):
            self.stamps.setdefault(path, stamp(path))
            self.adopted.add(name)
            return True
        return False

    def _package_for(self, name: str) -> _Package | None:
        """The package in which a top-level name is found. `None` means an ordinary import."""
        if name in sys.stdlib_module_names or name == "studio":
            return None
        places = [(package, folder) for package in (self, *self.projects) for folder in package.folders]
        for package, folder in places:
            for file in (folder / name / "__init__.py", folder / f"{name}.py"):
                if file.is_file():
                    if package is not self and is_installed_too(name, file):
                        return None
                    return None if name in package.adopted or package._adopts(name, file) else package
        # As in Python itself, a bare folder gives way to an installed package.
        bare = next((package for package, folder in places if (folder / name).is_dir()), None)
        return bare if bare and name not in sys.modules and find_spec(name) is None else None

    def import_sibling(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or (holder := self._package_for(top)) is None:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{holder.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{holder.name}.{top}"]

    def is_stale(self) -> bool:
        stamps = [each for package in (self, *self.projects) for each in list(package.stamps.items())]
        return any(stamp(path) != seen for path, seen in stamps)


def _free_name() -> str:
    return f"{PREFIX}{len(_named) + 1}"


def _package(folders: _Folders, projects: _Folders) -> _Package:
    package = _latest.get((folders, projects))
    if package is None or package.is_stale():
        outer = [_package((project,), projects[place + 1 :]) for place, project in enumerate(projects)]
        # The older package stays importable, for the runs that still use it.
        package = _latest[folders, projects] = _Package(_free_name(), folders, outer, adopt=package is None)
        package.install()
    return package


def _inherit(named: dict[str, _Package], latest: dict[tuple[_Folders, _Folders], _Package]) -> None:
    """In a spawned process, give the packages the names that they have in its parent."""
    own = list(_named.values())  # the main script has run again by now, and may have loaded a graph
    _named.clear()
    _latest.update(latest)
    for name in [name for name in sys.modules if name.startswith(PREFIX)]:
        del sys.modules[name]
    for package in named.values():
        package.install()
    for package in own:
        package.name = _free_name()
        package.install()


def import_file(file: Path, folder: Path) -> ModuleType:
    """The module of `file`, which may also import what lies in `folder` or in its project folder.

    Both paths are resolved.
    """
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    folders = tuple(dict.fromkeys((root, file.parent, folder)))
    projects = tuple(project for project in projects_around(folder) if project not in folders)
    with _lock:
        return _package(folders, projects).load(file)
