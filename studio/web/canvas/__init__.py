"""The canvas on which a graph is drawn, edited and watched. Its browser half is in static/src."""

from studio.web.canvas.element import Canvas
from studio.web.canvas.overlay import NodeRun
from studio.web.canvas.recipes import make_draggable
from studio.web.canvas.selection import Selection

__all__ = ["Canvas", "NodeRun", "Selection", "make_draggable"]
