"""Values with a few words in place of each file."""

from __future__ import annotations

from itertools import takewhile

from studio.graph.fields import Json
from studio.graph.file_values import FileValue, is_file
from studio.web.files.labels import label_of


def worded(value: Json, most: int) -> tuple[Json, list[FileValue]]:
    """The value with each file as its name and size, and those files.

    What lies past its first `most` parts is left out, so a huge value costs no more than what is shown.
    """
    files: list[FileValue] = []
    left = most

    def copy(part: Json) -> Json:
        nonlocal left
        left -= 1
        if is_file(part):
            files.append(part)
            return label_of(part)
        if isinstance(part, dict):
            return {key: copy(item) for key, item in takewhile(lambda _: left >= 0, part.items())}
        if isinstance(part, list):
            return [copy(item) for item in takewhile(lambda _: left >= 0, part)]
        return part

    return copy(value), distinct(files)


def distinct(files: list[FileValue]) -> list[FileValue]:
    return list({(file["sha256"], file["name"]): file for file in files}.values())


def only_files(value: Json) -> list[FileValue]:
    """The files, if the value is one or a list of nothing else."""
    items = value if isinstance(value, list) else [value]
    return list(items) if all(map(is_file, items)) else []
