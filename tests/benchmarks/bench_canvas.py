"""The editor's canvas beside a bare Vue Flow page that draws the same graph, in the same browser.

Both are served on loopback and get the same area. Each figure is a median over the rounds.
A frame's time cannot go below the display's, so the page's own work for each mouse move is given too.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from studio.graph.files.graph_file import graph_from_data, write_graph
from tests.browser.conftest import BROWSERS
from tests.live_server import Server

ROUNDS = int(os.environ.get("ROUNDS", "5"))
MOVES = 60
EDITS = 15
MODULES = Path(__file__).parents[2] / "static/node_modules"
BARE_FILES = [
    Path(__file__).with_name("bare_vue_flow.html"),
    MODULES / "vue/dist/vue.esm-browser.prod.js",
    *(
        MODULES / "@vue-flow/core/dist" / name
        for name in ("vue-flow-core.mjs", "style.css", "theme-default.css")
    ),
]
# Two pages that both keep up with the display differ only by the clock's noise.
FRAME_NOISE = 1.05

WATCH_OPENING = """
const look = () => {
  const pane = document.querySelector(".vue-flow__transformationpane");
  const shown = pane && pane.style.opacity !== "0" && pane.querySelector("[data-edge], .vue-flow__edge");
  requestAnimationFrame(shown ? () => (window.opened = performance.now()) : look);
};
look();
"""
COUNT_FRAMES = """() => {
  const times = (window.frameTimes = []);
  const tick = (time) => window.frameTimes === times && times.push(time) && requestAnimationFrame(tick);
  requestAnimationFrame(tick);
}"""
FRAME_TIME = """() => {
  const times = window.frameTimes;
  window.frameTimes = null;
  return (times.at(-1) - times[0]) / (times.length - 1);
}"""
TIME_EDIT = """(name) => {
  window.edited = null;
  addEventListener("keydown", (event) => {
    const look = () => requestAnimationFrame(() => {
      if (document.querySelector(`[data-node="${name}"]`)) edited = performance.now() - event.timeStamp;
      else look();
    });
    look();
  }, { once: true, capture: true });
}"""


def graph_data(count):
    """Columns of nodes in one chain; every tenth is a decision with a loop-back."""
    rows = round((count * 1.6) ** 0.5)
    names = [f"n{number}" for number in range(count)]
    nodes, edges = {}, [{"from": "START", "to": "n0"}]
    for number, (name, following) in enumerate(zip(names, [*names[1:], "END"], strict=True)):
        if number % 10 == 9:
            nodes[name] = {"kind": "decision", "condition": "n > 1"}
            edges.append({"from": name, "to": following, "route": "true"})
            edges.append({"from": name, "to": names[number - 3], "route": "false"})
        else:
            nodes[name] = {"kind": "set", "values": {"n": "n + 1"}}
            edges.append({"from": name, "to": following})
    layout = {name: [at // rows * 320, at % rows * 130] for at, name in enumerate(["START", *names, "END"])}
    return {"state": {"n": {"default": 0}}, "nodes": nodes, "edges": edges, "layout": layout}


class Contender:
    """One of the two pages, open on a graph."""

    def __init__(self, context, address, data):
        rows = round((len(data["nodes"]) * 1.6) ** 0.5)
        self.middle = f"n{len(data['nodes']) // rows // 2 * rows + rows // 2}"
        self.corner = data["layout"][self.middle]
        self.page = context.new_page()
        self.page.add_init_script(WATCH_OPENING)
        self.page.goto(address, wait_until="commit")
        self.opening = self.page.wait_for_function("window.opened", polling=200).json_value()
        self.devtools = context.new_cdp_session(self.page)
        self.devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.page.wait_for_timeout(1500)  # Lets whatever follows the opening end before frames are timed.

    def work(self):
        metrics = self.devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def drag(self, *, pan):
        """Milliseconds a frame, and of work a move, dragging the middle node or the space beside it."""
        box = self.page.locator(self.selector()).bounding_box()
        x, y = box["x"] + box["width"] * (1.15 if pan else 0.5), box["y"] + box["height"] / 2
        mouse = self.page.mouse
        mouse.move(x, y)
        self.page.wait_for_timeout(100)
        mouse.down()
        mouse.move(x + 40, y, steps=4)
        assert self.page.locator(self.selector()).bounding_box()["x"] > box["x"], (
            "The drag did not take hold."
        )
        before = self.work()
        self.page.evaluate(COUNT_FRAMES)
        for move in range(1, MOVES + 1):
            reach = 10 * min(move % 30, 30 - move % 30)
            mouse.move(x + reach, y + reach / 2)
        frame, work = self.page.evaluate(FRAME_TIME), (self.work() - before) / MOVES
        mouse.up()
        self.page.wait_for_timeout(500)
        return frame, work


class Ours(Contender):
    def selector(self):
        return f'[data-node="{self.middle}"]'

    def close_in(self):
        self.page.keyboard.press("ControlOrMeta+f")
        self.page.keyboard.type(self.middle)
        self.page.keyboard.press("Enter")
        self.page.wait_for_timeout(500)

    def edit_time(self, name):
        """Milliseconds from the key that renames the selected node to the frame that shows it."""
        self.page.keyboard.press("F2")
        self.page.keyboard.type(name)
        self.page.evaluate(TIME_EDIT, name)
        self.page.keyboard.press("Enter")
        taken = self.page.wait_for_function("window.edited", polling=100).json_value()
        self.page.wait_for_timeout(1000)
        return taken


class Bare(Contender):
    def selector(self):
        return f'[data-id="{self.middle}"]'

    def close_in(self):
        self.page.evaluate("([x, y]) => flow.setCenter(x + 100, y + 27, {zoom: 1})", self.corner)
        self.page.wait_for_timeout(500)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Bench:
    def __init__(self, context, server, bare_folder, bare_port):
        self.context, self.server, self.bare_folder, self.bare_port = context, server, bare_folder, bare_port
        self.files = 0

    def ours(self, data):
        """Each time a new file, so that the server has to read it."""
        self.files += 1
        name = f"g{self.files}.graph.yaml"
        write_graph(graph_from_data(data), self.server.folder / name)
        return Ours(self.context, self.server.address(f"/graph/{name}"), data)

    def bare(self, data, area):
        nodes = [
            {"id": name, "position": {"x": x, "y": y}, "label": name, "width": 200, "height": 54}
            for name, (x, y) in data["layout"].items()
        ]
        edges = [
            {"id": f"e{number}", "source": edge["from"], "target": edge["to"], "label": edge.get("route")}
            for number, edge in enumerate(data["edges"])
        ]
        text = json.dumps({"nodes": nodes, "edges": edges, **area})
        (self.bare_folder / "graph.json").write_text(text, encoding="utf-8")
        return Bare(self.context, f"http://127.0.0.1:{self.bare_port}/bare_vue_flow.html", data)

    def measure(self):
        """For each figure: its target, and (ours, the yardstick) of each round."""
        warm = self.ours(graph_data(20))
        area = warm.page.get_by_role("application").bounding_box()
        warm.page.evaluate(COUNT_FRAMES)
        warm.page.wait_for_timeout(1000)
        display = warm.page.evaluate(FRAME_TIME)
        warm.page.close()
        figures = defaultdict(list)
        for _ in range(ROUNDS):
            ours, bare = (
                tour(start(graph_data(1000))) for start in (self.ours, partial(self.bare, area=area))
            )
            for name in ours:
                target = FRAME_NOISE if name.endswith("frame") else 1
                figures[f"1,000 nodes: {name} (bare Vue Flow)", target].append((ours[name], bare[name]))
            for name, frame in tour(self.ours(graph_data(200))).items():
                if name.startswith("drag") and name.endswith("frame"):
                    figures[f"200 nodes: {name} (the display)", FRAME_NOISE].append((frame, display))
        large, small = (edit_times(self.ours(graph_data(count))) for count in (1000, 100))
        figures["1,000 nodes: an edit (100 nodes)", 2] = list(zip(large, small, strict=True))
        return figures


def tour(contender):
    times = {"open": contender.opening}
    for view in ("all in view", "up close"):
        for gesture in ("drag", "pan"):
            frame, work = contender.drag(pan=gesture == "pan")
            times |= {f"{gesture}, {view}, frame": frame, f"{gesture}, {view}, work": work}
        contender.close_in()
    contender.page.close()
    return times


def edit_times(ours):
    ours.close_in()
    times = [ours.edit_time(f"renamed{number}") for number in range(EDITS)]
    ours.page.close()
    return times


def report(figures):
    print(f"{'Milliseconds (and the yardstick)':56}{'ours':>8}{'yardstick':>11}{'ratio':>7}{'target':>8}")
    verdicts = []
    for (name, target), pairs in figures.items():
        ours, yardstick = (median(times) for times in zip(*pairs, strict=True))
        ratio = median(mine / other for mine, other in pairs)
        verdicts.append("met" if ratio <= target else "MISSED")
        print(f"{name:56}{ours:8.1f}{yardstick:11.1f}{ratio:7.2f}{target:8.2f}  {verdicts[-1]}")
    return "MISSED" not in verdicts


def main():
    executable = os.environ.get("STUDIO_TEST_BROWSER") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "project")) as server:
        for file in BARE_FILES:
            shutil.copy(file, scratch)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=scratch)) as files:
            threading.Thread(target=files.serve_forever, daemon=True).start()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=executable)
                context = browser.new_context(viewport={"width": 1440, "height": 900})
                context.set_default_timeout(120_000)
                figures = Bench(context, server, Path(scratch), files.server_port).measure()
            files.shutdown()
    return report(figures)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
