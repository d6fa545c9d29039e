"""Choosing among the files of the project's folder."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

from studio.graph.files.graph_file import SUFFIXES
from studio.graph.python.references import relative_path
from studio.service.studio import Studio
from studio.service.workspace.project import Project
from studio.store.codec import plain
from studio.text.wording import counted
from studio.web.files.field import FileField
from studio.web.kit import Button, Dialog, Text, TextBox, stack

_MOST_FILES, _MOST_LISTED = 5000, 50
_PROGRAMS = (".py", *SUFFIXES)


async def choose_path(project: Project, near: Path, use: Callable[[str], object]) -> None:
    """Ask for any file, and `use` its path from the folder `near`."""

    async def take(path: str) -> None:
        use(path)

    _ask(await asyncio.to_thread(_paths, project, near, ()), {}, "Any other path can be typed.", take)


def offer_project_files(studio: Studio, field: FileField, near: Callable[[], Path]) -> None:
    """Add a button that fills the field with a document of the project or, if it takes many, with a folder.

    An unattended server has none, since its users are not meant to read its folder.
    """

    async def choose() -> None:
        async def take(chosen: str) -> None:
            files = (studio.project.resolve(folder / path) for path in folders.get(chosen, [chosen]))
            await field.add(await asyncio.to_thread(lambda: list(map(studio.files.save, files))))

        paths = await asyncio.to_thread(_paths, studio.project, folder := near(), _PROGRAMS)
        folders = defaultdict(list)
        # A list that was cut short may lack some of a folder's files.
        for path in paths if field.is_multiple and len(paths) < _MOST_FILES else ():
            folders[f"{path.rpartition('/')[0] or '.'}/"].append(path)
        _ask(paths, folders, "Drop any other file on the field.", take)

    if not studio.unattended:
        Button("From the project", choose, "folder_open", look="quiet").classes("s-small")


def _paths(project: Project, near: Path, left_out: tuple[str, ...]) -> list[str]:
    files = (file for file in project.files(("",)) if not file.name.lower().endswith(left_out))
    return [relative_path(file, near) for file in islice(files, _MOST_FILES)]


def _ask(
    paths: list[str], folders: Mapping[str, list[str]], otherwise: str, take: Callable[[str], Awaitable[None]]
) -> None:
    """The dialog stays until the choice is taken, so that the form behind it cannot be sent without it."""

    async def choose(path: str) -> None:
        if dialog.value and not dialog.props.get("persistent"):
            dialog.props["persistent"] = busy.visible = True
            try:
                await take(path)
            finally:
                dialog.props["persistent"] = busy.visible = False
            dialog.close()

    def narrow(text: str) -> None:
        found = sorted((path for path in (*folders, *paths) if text.casefold() in path.casefold()), key=_far)
        with listed.clear():
            for path in found[:_MOST_LISTED]:
                label, icon = plain(path), "description"
                if path in folders:
                    label, icon = f"{label} ({counted(len(folders[path]), 'file')})", "folder"
                Button(label, partial(choose, path), icon, look="quiet")
            if not found:
                Text(f"No file of the project has such a name. {otherwise}", "s-muted")

    dialog = Dialog("Files of the project")
    with dialog.head:
        busy = Text("Adding…", "s-muted", role="status")
        busy.visible = False
    with dialog.body:
        TextBox("Find a file", on_edit=narrow, placeholder="Find a file", autofocus=True)
        listed = stack("s-file-list")
    narrow("")
    dialog.open()


def _far(path: str) -> tuple[int, int]:
    return path.count("../"), path.count("/")
