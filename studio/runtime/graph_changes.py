"""How a graph's file differs from the version that a thread runs on, in words."""

from __future__ import annotations

from collections.abc import Iterator

from studio.graph.fields import Json
from studio.graph.merge import same
from studio.runtime.bundle import Bundle, Version, without_schemas
from studio.runtime.reading import ThreadReader
from studio.store import rows
from studio.text.wording import quoted

_NOUNS = {"agents": "agent", "nodes": "node", "state": "channel"}
_MOST_NAMED = 6


def changes_since(
    threads: ThreadReader, thread_id: str, latest: Bundle, digest: str | None = None
) -> str | None:
    """What has changed, as in `agent "writer" and the edges`. None if the thread runs on this very graph.

    `digest` is an earlier version of the thread's, to compare in the place of its present one.
    """
    version = latest.version(threads.home(thread_id))
    with threads.database.read() as connection:
        digest = digest or rows.require(connection, thread_id).version
        if digest == version.digest:
            return None
        own = rows.version(connection, digest)
    _share_made_defaults(own, version.graphs, latest)
    if Version(own).digest == version.digest:
        return None
    parts = list(_changed_parts(own[0]["graph"], version.graphs[0]["graph"]))
    if not same(without_schemas(own[1:]), without_schemas(version.graphs[1:])):
        parts.append("a subgraph")
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED - 1 :] = [f"{len(parts) - _MOST_NAMED + 1:,} more"]
    *first, last = parts or ["the order of its parts"]
    return f"{', '.join(first)} and {last}" if first else last


def _share_made_defaults(old: list[dict[str, Json]], new: list[dict[str, Json]], latest: Bundle) -> None:
    """A default that a factory makes, such as an id, differs each time that the same graph is built."""
    for before, after, graph in zip(old, new, latest.graphs, strict=False):
        for name, channel in graph.state.items():
            if getattr(channel, "factory", None) and "default" in before["graph"].get("state", {}).get(
                name, ()
            ):
                before["graph"]["state"][name]["default"] = after["graph"]["state"][name].get("default")


def _changed_parts(old: dict[str, Json], new: dict[str, Json]) -> Iterator[str]:
    for section, noun in _NOUNS.items():
        before, after = old.get(section, {}), new.get(section, {})
        for name in {**after, **before}:
            if name not in before or name not in after or not same(before[name], after[name]):
                yield f"{noun} {quoted(name)}"
    for key in {**new, **old}:
        if key not in _NOUNS and not same(old.get(key), new.get(key)):
            yield "the edges" if key == "edges" else f"the graph's {key}"
