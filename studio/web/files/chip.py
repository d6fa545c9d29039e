"""A file in a line of a page: its name opens a preview, and the arrow beside it downloads it."""

from __future__ import annotations

from collections.abc import Sequence

from nicegui import ui

from studio.graph.file_values import FileValue
from studio.text.wording import size_of
from studio.web.files import labels
from studio.web.files.viewer import preview
from studio.web.kit import Button, Text, icon, tag
from studio.web.kit.buttons import perform

_MOST_CHIPS = 12
_THUMBNAIL_WIDTH = 480  # pixels


def file_chip(value: FileValue, among: Sequence[FileValue] = (), *, thumbnail: bool = False) -> ui.element:
    """With `among`, the preview offers those files too. With `thumbnail`, an image is shown small."""
    name, files = labels.name_of(value), among or [value]
    with tag("span", "s-file-chip") as element:
        with tag("button", "s-file-open", type="button", title=f"Preview {name}") as opener:
            if thumbnail and labels.is_image(value):
                address = f"{labels.preview_address(value)}&page=1&width={_THUMBNAIL_WIDTH}"
                picture = tag("img", "s-file-thumbnail", src=address, alt="", loading="lazy")
                picture.on("error", js_handler="(event) => (event.target.hidden = true)")
                element.classes("s-file-pictured")
            icon(labels.icon_of(value))
            Text(name, "s-file-name s-clip", tag="span")
            Text(size_of(value["size"]), "s-file-size", tag="span")
        # A chip may lie in a row that is itself pressed.
        opener.on("click.stop.prevent", lambda: perform(preview, files, files.index(value)), args=[])
        link = tag("a", "s-file-download", href=labels.download_address(value), download="")
        link.props.update({"aria-label": f"Download {name}", "title": f"Download {name}"})
        with link.on("click", js_handler="(event) => event.stopPropagation()"):
            icon("download")
    return element


def file_chips(
    files: Sequence[FileValue], most: int = _MOST_CHIPS, *, thumbnails: bool = False
) -> ui.element:
    """Chips for the first files, and a button that previews the rest."""
    with tag("div", "s-files") as element:
        for file in files[:most]:
            file_chip(file, files, thumbnail=thumbnails)
        if len(files) > most:
            more = Button(f"{len(files) - most:,} more", look="quiet").classes("s-small")
            more.on("click.stop.prevent", lambda: perform(preview, files, most), args=[])
    return element
