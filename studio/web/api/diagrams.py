"""A diagram as a response, for a graph and for a run."""

from __future__ import annotations

from typing import Any, Literal
from urllib.parse import quote

from fastapi import Response
from pydantic import BaseModel, Field

from studio.diagram.export import FORMATS, render
from studio.diagram.overlay import Overlay
from studio.graph.model import Graph

_MOST_PIXELS = 8000
_MOST_WARNED = 500  # characters, since clients limit the size of a header

RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The diagram.",
        "content": {media_type.partition(";")[0]: {} for media_type in FORMATS.values()},
        "headers": {
            "Studio-Warning": {
                "description": "Percent-encoded text on what the picture cannot show.",
                "schema": {"type": "string"},
            }
        },
    }
}


class Look(BaseModel):
    format: Literal["svg", "png", "mmd", "dot", "html", "py"] = "svg"
    theme: Literal["light", "dark"] = "light"
    direction: Literal["TD", "LR"] | None = None
    width: int | None = Field(default=None, ge=1, le=_MOST_PIXELS)
    height: int | None = Field(default=None, ge=1, le=_MOST_PIXELS)
    slide: bool = Field(
        default=False, description="Fit a 16:9 slide, in the layout that makes the text largest."
    )
    notes: bool = True

    def draw(self, graph: Graph, overlay: Overlay | None = None) -> Response:
        warnings: list[str] = []
        content = render(graph, **self.model_dump(), overlay=overlay, on_warning=warnings.append)
        warning = quote(" ".join(warnings)[:_MOST_WARNED], safe=' ",.:', errors="replace").strip()
        return Response(
            content, media_type=FORMATS[self.format], headers={"Studio-Warning": warning} if warning else None
        )
