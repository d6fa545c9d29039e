"""Prints every route and socket event of the application, for the folder that is given.

It runs in a process of its own, since a process can make only one application.
"""

import gc
import json
import re
import sys
from pathlib import Path

from fastapi.routing import iter_route_contexts
from nicegui import __version__, core
from starlette.applications import Starlette

from studio.service.studio import Studio
from studio.web.app import create_app

app = create_app(Studio(Path(sys.argv[1])), lambda: None)
stack = app.build_middleware_stack()  # which makes the applications that stand in front of the pages
changing = re.compile(rf"{re.escape(__version__)}|\w+(?=\.css)")
routes = {
    f"{method} {changing.sub('*', route.path_format)}"
    for each in gc.get_objects()
    if issubclass(type(each), Starlette)
    for route in iter_route_contexts(each.routes)
    for method in getattr(route, "methods", None) or ["ANY"]
}
print(json.dumps({"routes": sorted(routes), "events": sorted(core.sio.handlers["/"])}))
