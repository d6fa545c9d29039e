"""Graphs of several shapes, for the tests of every format."""

import random

from studio.graph.kinds import KINDS
from studio.graph.model import Edge, Graph

AWKWARD_NAMES = ["end", "Load", "load", "a b", "a_b", '5" disk', "List<int>", "数据"]
_PIECES = r"""
end graph subgraph node style classDef click default o x n1 Start End é ß 数据 שלום 1. - + -- --> -> ; : :::
, . | [ ] ( ) { } < > <b> </svg> </script> <!-- ]]> & &amp; &#35; #35; #quot; # % %% $$ $$x$$ * ** _ __ ` ' "
\ \n \N \G / = @ ~ ! ? fa:fa-user {{x}} %%{init}%% <br> ¶ß ﬂ° --- www.a.example/x [a](b)
"""


def make(edges, nodes=None, **fields):
    """Edges are (from, to) or (from, to, route or kind). A node that `nodes` leaves out is a function."""
    settings = {name: {"call": "steps.py:work"} for edge in edges for name in edge[:2]} | (nodes or {})
    return Graph(
        nodes={
            name: KINDS[node.get("kind", "function")](**node)
            for name, node in settings.items()
            if name not in ("START", "END")
        },
        edges=[_edge(*edge) for edge in edges],
        **fields,
    )


def _edge(source, target, label=None):
    if label in ("error", "timeout", "jump"):
        return Edge(source=source, target=target, kind=label)
    return Edge(source=source, target=target, route=label)


def chain(names, **fields):
    return make(list(zip(["START", *names], [*names, "END"], strict=True)), **fields)


def fan(width):
    names = [f"branch {number}" for number in range(width)]
    return make([("START", "split"), *(("split", n) for n in names), *((n, "join") for n in names)])


def tangle(size, seed, reach=12):
    """Each node follows a recent one, and one in four has another edge, forwards or back."""
    chance = random.Random(seed)
    names = [f"step {number}" for number in range(size)]
    edges = [("START", names[0]), (names[-1], "END")]
    for number in range(1, size):
        edges.append((names[chance.randrange(max(0, number - reach), number)], names[number]))
        if chance.random() < 0.25:
            other = names[chance.randrange(max(0, number - 2 * reach), min(size, number + 2 * reach))]
            edges.append((names[number], other, chance.choice(["again", "error", "jump", "skip"])))
    return make(edges)


def review(**fields):
    return make(
        [
            ("START", "write"),
            ("write", "check facts"),
            ("write", "grade"),
            ("write", "give up", "error"),
            ("check facts", "good enough?"),
            ("grade", "good enough?"),
            ("good enough?", "sign off", "true"),
            ("good enough?", "write", "false"),
            ("sign off", "publish", "approve"),
            ("sign off", "write", "reject"),
            ("publish", "END"),
        ],
        {
            "write": {"kind": "llm", "agent": "writer", "prompt": "Write about {{ topic }}."},
            "check facts": {"kind": "llm", "agent": "checker"},
            "give up": {"kind": "finish", "reason": "The model is unavailable"},
            "good enough?": {"kind": "decision", "condition": "score >= 0.8"},
            "sign off": {"kind": "approval", "message": "Publish this?"},
        },
        name="Article review",
        agents={"writer": {"model": "openai:gpt-5-mini"}, "checker": {"model": "scripted"}},
        interrupt_before=["publish"],
        **fields,
    )


def router_in_a_cycle():
    return make(
        [
            ("START", "plan"),
            ("plan", "act"),
            ("act", "plan", "rethink"),
            ("act", "act", "retry"),
            ("act", "report", "done"),
            ("act", "report", "timeout"),
            ("report", "END"),
        ],
        {"act": {"call": "steps.py:act", "router": "next"}},
        interrupt_after=["plan"],
    )


def nested():
    return make(
        [
            ("START", "fetch"),
            ("fetch", "use cache", "error"),
            ("fetch", "use cache", "timeout"),
            ("use cache", "each page"),
            ("fetch", "each page"),
            ("each page", "kind of page", "body"),
            ("kind of page", "read pdf", "pdf"),
            ("kind of page", "read html", "html"),
            ("kind of page", "skip", "default"),
            ("each page", "refine"),
            ("refine", "improve", "body"),
            ("improve", "score"),
            ("score", "refine"),
            ("refine", "END"),
        ],
        {
            "fetch": {"kind": "http", "url": "https://example.com/{{ path }}"},
            "each page": {"kind": "map", "over": "pages", "as": "page"},
            "kind of page": {"kind": "switch", "value": "page.kind"},
            "read pdf": {"kind": "subgraph", "graph": "pdf.graph.yaml"},
            "skip": {"kind": "set", "values": {"skipped": "skipped + 1"}},
            "refine": {"kind": "loop", "times": 3},
        },
        groups={"Reading": ["kind of page", "read pdf", "read html", "skip"], "Polish": ["improve", "score"]},
    )


def generated_names(seed, count=12):
    """Names made of pieces that mean something to one format or another."""
    pieces = [*_PIECES.split(), " ", "  ", "direction TB"]
    chance = random.Random(seed)
    names = ("".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(count))
    return list(dict.fromkeys(names))


def generated(seed):
    """Such names on nodes, routes, a group and the graph."""
    names, words = generated_names(seed), generated_names(-seed - 1)
    edges = [("START", names[0]), *zip(names, names[1:], words, strict=False), (names[-1], names[2])]
    return make(edges, name=words[0], groups={words[1]: names[3:6]})


SHAPES = {
    "awkward names": chain(AWKWARD_NAMES),
    "router in a cycle": router_in_a_cycle(),
    "review": review(),
    "nested": nested(),
    "wide": fan(30),
    **{f"generated {seed}": generated(seed) for seed in range(12)},
}


def declared_edges(graph):
    """(from, to, label), sorted."""
    labels = (edge.route or ("" if edge.kind == "plain" else edge.kind) for edge in graph.edges)
    return sorted((edge.source, edge.target, label) for edge, label in zip(graph.edges, labels, strict=True))


def drawn_names(graph):
    return sorted({*graph.nodes, *(end for edge in graph.edges for end in (edge.source, edge.target))})
