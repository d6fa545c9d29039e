"""Moving a graph's file together with its runs, costs and bookmarks: to a new name, the trash, or back.

No transaction spans the disk and the store. So a move is noted in `.studio/moves/` before the file is
touched, and the next start finishes any whose note is left. Every method here blocks.
"""

from __future__ import annotations

import json
import os
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import time

from studio.errors import Conflict, NotFound, StoreError, StudioError
from studio.service.workspace.bookmarks import Bookmarks
from studio.service.workspace.project import Project, as_input_error, file_stem, split_name
from studio.service.workspace.trash import Trash, deleted_path
from studio.store import by_graph, pins
from studio.store.database import Database
from studio.text.files import stamp, write_bytes


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    """What the graph's runs are kept under, before and after."""
    source: str
    target: str
    """Its file, before and after. These differ from the above only in the trash."""
    seen: list[int]  # the source's stamp
    name: str | None = None  # the graph's new name, if this is a rename
    time: float = field(default_factory=time)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Moves:
    def __init__(self, project: Project, database: Database | None = None) -> None:
        self._project, self._database, self.trash = project, database, Trash(project)

    def rename(self, path: str, name: str) -> Move:
        """Name the file after `name`. Call `finish` once the graphs' own text has been changed too."""
        project, file = self._project, self._project.graph_file(path)
        target = file.with_name(file_stem(name) + split_name(file)[1])
        with project.lock:
            if os.path.lexists(target) and not (target.exists() and file.exists() and target.samefile(file)):
                raise Conflict(f"{target.name} exists already. Choose another name.")
            old, new = self._relative(file), self._relative(target)
            return self._make(f"rename {path}", file, target, old, new, name.strip())

    def delete(self, path: str) -> str:
        """Move a graph to the trash. Gives the token that `restore` takes."""
        file = self._project.graph_file(path)
        path = self._relative(file)
        token, target = self.trash.new_place(path)
        self.finish(self._make(f"delete {path}", file, target, path, deleted_path(path, token)))
        return token

    def restore(self, token: str) -> str:
        """Undo a deletion; under a new file name, if the old one has been taken since. Gives the path."""
        with self._project.lock:
            file, path = self.trash.find(token)
            target = self.trash.free_place(path)
            new = self._relative(target)
            self.finish(self._make(f"restore {path}", file, target, deleted_path(path, token), new))
            self.trash.tidy(token)
        return new

    def delete_for_good(self, token: str) -> None:
        with suppress(NotFound):
            if self._database is not None:
                self._project.check_writable()
                pins.forget(self._database, deleted_path(self.trash.find(token)[1], token))
        self.trash.remove(token)

    def reunite(self, token: str, path: str) -> bool:
        """Count a deleted graph as restored, if another program has put that very file back at `path`."""
        with self._project.lock, suppress(StudioError, OSError):
            content = self._project.read(path)
            if not self.trash.holds(token) or self.trash.find(token)[0].read_bytes() == content:
                self._follow(deleted_path(path, token), path)
                self.trash.remove(token)
                return True
        return False

    def revive(self, token: str, path: str) -> str:
        """Give a graph that was deleted for good its runs back, and a free path to be written at."""
        new = self._relative(self.trash.free_place(path))
        self._follow(deleted_path(path, token), new)
        return new

    def finish(self, move: Move) -> None:
        with suppress(OSError):
            self._note_of(move).unlink()

    def interrupted(self) -> list[Move]:
        """The moves that a process began and did not finish, oldest first."""
        moves = []
        for note in self._project.private_path("moves").glob("*.json"):
            with suppress(OSError, ValueError, TypeError):
                moves.append(Move(**json.loads(note.read_bytes()) | {"id": note.stem}))
        return sorted(moves, key=lambda move: move.time)

    def resume(self, move: Move) -> bool:
        """Have the runs and bookmarks follow an interrupted move. False if its file was never moved."""
        source, target = (stamp(self._project.folder / path) for path in (move.source, move.target))
        if target is None or (source != target and source == tuple(move.seen)):
            return False
        is_taken_again = source not in (None, target)
        self._follow(move.old, move.new, move.name, move.time if is_taken_again else None)
        return True

    def _make(
        self, action: str, file: Path, target: Path, old: str, new: str, name: str | None = None
    ) -> Move:
        project = self._project
        project.check_writable()
        with project.lock, as_input_error(action):
            if not file.is_file():
                raise NotFound(f"There is no file {old} in the project.")
            move = Move(old, new, self._relative(file), self._relative(target), [*(stamp(file) or ())], name)
            write_bytes(self._note_of(move), json.dumps(asdict(move)).encode())
            try:
                project.move(file, target)
            except OSError:
                self.finish(move)
                raise
            try:
                self._follow(old, new, name)
            except StoreError as error:
                project.move(target, file)
                self.finish(move)
                raise StoreError(f"Cannot {action}, since its runs could not follow it. {error}") from error
        return move

    def _follow(self, old: str, new: str, name: str | None = None, before: float | None = None) -> None:
        here, database = self._project.folder, self._database
        if database is not None:
            # A store in the project may have been copied with it, and so name the original's folder.
            is_own_store = Path(database.target).is_relative_to(here)

            def is_ours(folder: str) -> bool:
                """Another project that shares the store keeps the runs of its own file of that name."""
                return is_own_store or Path(folder) == here or not os.path.exists(Path(folder, old))

            by_graph.move(database, old, new, name=name, before=before, is_ours=is_ours)
        Bookmarks(here, old).move_to(new)

    def _relative(self, file: Path) -> str:
        return file.relative_to(self._project.folder).as_posix()

    def _note_of(self, move: Move) -> Path:
        return self._project.private_path("moves") / f"{move.id}.json"
