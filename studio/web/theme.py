"""The look of every page: the style sheets beside the modules that use them, and light or dark.

The choice of theme lives in a cookie, which unlike local storage outlasts a change of port.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from fastapi import FastAPI, Response
from nicegui import app as pages
from nicegui import ui

from studio.web.kit import IconButton

LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="#6366f1" stroke="#6366f1">'
    '<path d="M12 12V4M12 12l7.6-2.5M12 12l4.7 6.5M12 12l-4.7 6.5M12 12L4.4 9.5" '
    'stroke-width="1.8"/><circle cx="12" cy="12" r="2.8"/><circle cx="12" cy="3.6" r="2.2"/>'
    '<circle cx="20" cy="9.4" r="2.2"/><circle cx="17" cy="18.8" r="2.2"/>'
    '<circle cx="7" cy="18.8" r="2.2"/><circle cx="4" cy="9.4" r="2.2"/></svg>'
)

_SCRIPTS = (
    "kit/click_guard.js",
    "kit/steady_press.js",
    "early_events.js",
    "idle.js",
    "ticket.js",
    "files/stray_drops.js",
)

# Runs before the first paint, so that a dark page never flashes white.
_REMEMBERED = """<script>
const studioChoice = document.cookie.match(/studio_theme=(dark|light)/)?.[1];
const studioDark = studioChoice ? studioChoice == "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
document.body.classList.add(studioDark ? "body--dark" : "body--light");
</script>"""

_TOGGLE = """() => {
  setDark(!Quasar.Dark.isActive);
  const choice = Quasar.Dark.isActive ? "dark" : "light";
  document.cookie = `studio_theme=${choice}; path=/; max-age=31536000; samesite=strict`;
}"""


def install(app: FastAPI) -> None:
    """Serve all style sheets under this package as one, and link it from every page."""
    here = Path(__file__).parent
    sheets = dict.fromkeys([here / "theme.css", here / "kit/kit.css", *sorted(here.rglob("*.css"))])
    css = "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    address = f"/_studio/{hashlib.sha256(css.encode()).hexdigest()[:12]}.css"

    @app.get(address, include_in_schema=False)
    async def style_sheet() -> Response:
        return Response(css, media_type="text/css", headers={"Cache-Control": "private, max-age=31536000"})

    ui.add_head_html(f'<link rel="stylesheet" href="{address}">', shared=True)
    ui.add_body_html(_REMEMBERED, shared=True)
    for name in _SCRIPTS:
        script = (here / name).read_text(encoding="utf-8")
        ui.add_body_html(f'<script type="module">{script}</script>', shared=True)
    pages.config.quasar_config["loadingBar"] = {"skipHijack": True}  # It would show for socket retries.
    pages.config.vue_config_script = pages.config.vue_config_script.replace(
        "setDark(dark)", "setDark(studioDark)"
    )


def load_under(prefix: str) -> None:
    """Have the page that is being built fetch its style sheet from under that address."""
    page = ui.context.client
    page.shared_head_html = page.shared_head_html.replace('href="/_studio/', f'href="{prefix}/_studio/')


def theme_switch() -> None:
    IconButton("Switch between light and dark", "contrast").on("click", js_handler=_TOGGLE)
