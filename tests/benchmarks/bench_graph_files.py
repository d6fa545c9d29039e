"""What an edit, a save, opening and checking cost as a graph file grows."""

import asyncio
import tempfile
from pathlib import Path
from statistics import median
from time import process_time

from studio.graph import edits
from studio.graph.checks.validation import validate
from studio.graph.files.graph_file import graph_from_data, read_graph, write_graph
from studio.graph.model import Edge
from studio.service.workspace.documents import Documents
from studio.service.workspace.project import Project


def chain(size):
    names = [f"n{index}" for index in range(size)]
    return {
        "state": {"n": {"type": "integer", "default": 0}},
        "nodes": {name: {"kind": "set", "values": {"n": "n + 1"}} for name in names},
        "edges": [{"from": a, "to": b} for a, b in zip(["START", *names], [*names, "END"], strict=True)],
        "layout": {name: [0, index * 100] for index, name in enumerate(names)},
    }


async def milliseconds(work, repeats):
    """The median processor time of `work(round)`, which other programs disturb less than the clock's."""
    times = []
    for index in range(repeats):
        start = process_time()
        if asyncio.iscoroutine(result := work(index)):
            await result
        times.append(process_time() - start)
    return median(times) * 1000


async def measure(folder, size):
    write_graph(graph_from_data(chain(size)), file := folder / f"chain{size}.graph.yaml")
    documents = Documents(Project(folder))
    document = await documents.open(file)

    def move(index):
        document.apply(edits.MoveNodes({"n1": (document.revision, index)}))

    async def save(index):
        move(index)
        await document.flush()

    work = {
        "open": (lambda _: read_graph(file), 3),
        "check": (lambda _: validate(document.graph), 3),
        "save": (save, 3),
        "move": (move, 30),
        "update": (lambda i: document.apply(edits.UpdateNode("n1", {"description": str(i)})), 30),
        "connect": (lambda i: document.apply(edits.Connect(Edge(source="n1", target=f"n{i + 3}"))), 30),
    }
    costs = [f"{name} {await milliseconds(*job):8.2f}" for name, job in work.items()]
    await documents.close()
    print(f"{size:>6} nodes, ms:  " + "  ".join(costs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for nodes in (100, 1_000, 10_000):
            asyncio.run(measure(Path(scratch), nodes))
