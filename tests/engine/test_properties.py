"""Random graphs, with simulated durations, against small models of the rules."""

import asyncio
import sqlite3
import zlib
from collections import Counter
from contextlib import closing, suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from studio import END, START, Channel, Command, StateGraph, Store, StoreError

quick = settings(
    max_examples=120, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
seeds = st.integers(0, 2**16)
THREADS = count()


def noise(*parts):
    return zlib.crc32(repr(parts).encode())


def entry(name, log):
    """What a node appends: its name, and a trace of all that it saw."""
    return f"{name}:{noise(list(log)) % 1000}"


class Clock:
    """Nodes take a number of turns of the event loop that depends on the seed."""

    def __init__(self):
        self.seed, self.calls = 0, Counter()

    def node(self, name, then=lambda state, update: update):
        async def run(state):
            self.calls[name] += 1
            for _ in range(noise(self.seed, name, self.calls[name]) % 12):
                await asyncio.sleep(0)
            return then(state, {"log": entry((name, state.get("item")), state["log"])})

        return run

    def run(self, runner, seed, **options):
        self.seed, self.calls = seed, Counter()
        return asyncio.run(runner.ainvoke(**options))


def new_graph():
    return StateGraph({"log": Channel(default=[], reducer="append")})


@st.composite
def dags(draw):
    """For each node, and START as -1: its edges in order, each with whether it is taken."""
    size = draw(st.integers(1, 9))
    edges = {
        -1: [
            (target, True)
            for target in draw(st.lists(st.integers(0, size - 1), min_size=1, max_size=3, unique=True))
        ]
    }
    for node in range(size):
        later = (
            st.lists(st.integers(node + 1, size - 1), max_size=3, unique=True)
            if node + 1 < size
            else st.just([])
        )
        edges[node] = [(target, draw(st.integers(0, 3)) > 0) for target in draw(later)]
    return edges


def dag_model(edges):
    place, ancestors, wrote = {-1: ()}, {-1: set()}, {}
    for node in sorted(edges)[1:]:
        ways = [
            (source, way)
            for source in place
            for way, edge in enumerate(edges[source])
            if edge == (node, True)
        ]
        if ways:
            place[node] = max((*place[source], way) for source, way in ways)
            ancestors[node] = {each for source, _ in ways for each in (source, *ancestors[source])} - {-1}
            wrote[node] = entry(
                (f"n{node}", None), [wrote[each] for each in sorted(ancestors[node], key=place.get)]
            )
    return [wrote[node] for node in sorted(wrote, key=place.get)], {f"n{node}": 1 for node in wrote}


@quick
@given(dags(), seeds)
def test_in_a_dag_each_reached_node_runs_once_and_sees_its_ancestors_in_order(edges, seed):
    graph, clock = new_graph(), Clock()
    for node, ways in edges.items():
        if node >= 0:
            picks = [f"r{target}" for target, taken in ways if taken]
            graph.add_node(f"n{node}", clock.node(f"n{node}"), router=lambda state, picks=picks: picks)
        for target, _ in ways:
            graph.add_edge(
                f"n{node}" if node >= 0 else START, f"n{target}", route=f"r{target}" if node >= 0 else None
            )
    run = clock.run(graph.compile(), seed)
    assert (run.state["log"], clock.calls) == dag_model(edges)


def _blocks(block):
    body = st.lists(block, max_size=2)
    return st.one_of(
        st.tuples(st.sampled_from(["parallel", "decision"]), st.tuples(body, body)),
        st.tuples(st.sampled_from(["loop", "map", "subgraph", "try"]), st.tuples(body), st.integers(0, 2)),
    )


programs = st.lists(
    st.recursive(st.just(("work", ())) | st.just(("risky", ())), _blocks, max_leaves=6),
    min_size=1,
    max_size=3,
)


class Risk(Exception):
    pass


def named(program, numbers):
    return [
        (f"{kind}{next(numbers)}", kind, [named(part, numbers) for part in parts], *n)
        for kind, parts, *n in program
    ]


def is_even(log):
    return noise(list(log)) % 2 == 0


def interpret(program, log, item=None, guarded=False):
    """The log after the program, and whether it ended in an error."""
    for name, kind, parts, *n in program:
        failed = False
        if kind == "risky" and guarded and is_even(log):
            failed = True
        elif kind in ("work", "risky"):
            log = [*log, entry((name, item), log)]
        elif kind == "decision":
            log, failed = interpret(parts[not is_even(log)], log, item, guarded)
        elif kind == "loop":
            for _ in range(*n):
                log, failed = (log, True) if failed else interpret(parts[0], log, item, guarded)
        elif kind == "subgraph":
            inner, failed = interpret(parts[0], [], None, guarded)
            log = log if failed else [*log, inner]
        elif kind == "try":
            log, caught = interpret(parts[0], log, item, True)
            log = [*log, entry((f"{name}!", item), log)] if caught else log
        else:
            lanes = (
                [(parts[0], each) for each in range(*n)]
                if kind == "map"
                else [(part, item) for part in parts]
            )
            results = [interpret(part, log, each, guarded) for part, each in lanes]
            log, failed = (
                log + [new for after, _ in results for new in after[len(log) :]],
                any(f for _, f in results),
            )
        if failed:
            return log, True
    return log, False


def risk(state, update):
    if is_even(state["log"]):
        raise Risk
    return update


def lay(graph, program, exits, clock, guarded=False):
    for name, kind, parts, *n in program:
        for source, route in exits:
            graph.add_edge(source, name, route=route)
        exits, routes = [(name, None)], ()
        if kind in ("work", "risky"):
            graph.add_node(name, clock.node(name, risk) if kind == "risky" and guarded else clock.node(name))
        elif kind == "subgraph":
            graph.add_node(
                name, lay(new_graph(), parts[0], [(START, None)], clock, guarded), outputs={"log": "log"}
            )
        elif kind == "try":
            graph.add_node(name, kind="decision", condition=True).add_node(f"{name}!", clock.node(f"{name}!"))
            graph.add_edge(name, f"{name}!", kind="error")
            exits, routes = [*exits, (f"{name}!", None)], [True]
        else:
            fields, routes = {
                "parallel": ({}, ["branch", "branch"]),
                "decision": ({"condition": lambda state: is_even(state["log"])}, [True, False]),
                "loop": ({"times": sum(n)}, ["body"]),
                "map": ({"over": list(range(sum(n))), "concurrency": noise(name) % 3 or None}, ["body"]),
            }[kind]
            graph.add_node(name, kind=kind, **fields)
        for route, part in zip(routes, parts, strict=False):
            lay(graph, part, [(name, route)], clock, guarded or kind == "try")
    for source, route in exits:
        graph.add_edge(source, END, route=route)
    return graph


@quick
@given(programs, seeds)
def test_a_structured_program_equals_its_interpreter(program, seed):
    program, clock = named(program, count()), Clock()
    run = clock.run(lay(new_graph(), program, [(START, None)], clock).compile(), seed)
    assert (run.status, run.state["log"]) == ("completed", interpret(program, [])[0])


@st.composite
def tangles(draw):
    """Any edges at all between work nodes, control nodes and nodes that jump."""
    size = draw(st.integers(2, 7))
    targets = st.lists(st.integers(0, size - 1), max_size=2, unique=True)
    kinds = st.sampled_from(["work"] * 5 + ["jumper", "decision", "parallel", "loop"])
    return [(draw(kinds), draw(targets), draw(targets)) for _ in range(size)]


def tangled(nodes, clock, limit=None):
    """With a `limit`, routes are taken only while the log is short, so the run ends without the guard."""
    graph = new_graph().add_edge(START, "n0").add_edge(START, f"n{len(nodes) // 2}")

    def picks(state, targets):
        if limit and len(state["log"]) > limit:
            return []
        return [f"n{target}" for target in targets if noise(target, list(state["log"])) % 4]

    for number, (kind, plain, routed) in enumerate(nodes):
        name, route = f"n{number}", {"decision": True, "parallel": "branch", "loop": "body"}.get(kind)
        if limit:
            plain = [target for target in plain if target > number]
            routed = [target for target in routed if target > number] if route else routed
        if kind == "jumper":
            jump = lambda state, update, to=routed: Command(picks(state, to) or None, update)  # noqa: E731
            graph.add_node(name, clock.node(name, jump)).add_edge(name, END, kind="error")
        elif kind == "work":
            graph.add_node(name, clock.node(name), router=lambda state, to=routed: picks(state, to))
        else:
            fields = {"decision": {"condition": lambda state: is_even(state["log"])}, "loop": {"times": 2}}
            graph.add_node(name, kind=kind, **fields.get(kind, {}))
        for target in plain:
            graph.add_edge(name, f"n{target}")
        for target in routed if kind != "jumper" else ():
            graph.add_edge(name, f"n{target}", route=route or f"n{target}")
        if kind == "loop" and not routed:
            graph.add_edge(name, END, route="body")
    return graph


@quick
@given(tangles(), seeds)
def test_in_a_cyclic_graph_no_result_depends_on_timing_and_nothing_deadlocks(nodes, seed):
    clock = Clock()
    runner = tangled(nodes, clock).compile()
    runs = [clock.run(runner, seed + other, max_iterations=2) for other in range(3)]
    assert runs[0].status == "completed" or runs[0].reason.startswith("max_iterations")
    assert len({(run.status, repr(run.state)) for run in runs}) == 1


@pytest.fixture(scope="module")
def breakable(tmp_path_factory):
    """A store, and a way to have its commits fail once a thread has so many more records."""
    path = tmp_path_factory.mktemp("store") / "runs.db"
    with Store(path) as store, closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("""
            CREATE TABLE fault (seq); INSERT INTO fault VALUES (NULL);
            CREATE TRIGGER fail BEFORE INSERT ON studio_records WHEN NEW.seq > (SELECT seq FROM fault)
            BEGIN SELECT RAISE(ABORT, 'interrupted'); END;
        """)
        thread_of = "JOIN studio_threads ON key = thread WHERE id = ?"
        latest = f"SELECT coalesce(max(seq), 2) FROM studio_records {thread_of}"
        yield (
            store,
            lambda thread, more: connection.execute(f"UPDATE fault SET seq = ({latest}) + ?", [thread, more]),
        )


@settings(quick, max_examples=25)
@given(
    shape=programs.map(lambda program: named(program, count())) | tangles(),
    seed=seeds,
    stride=st.integers(1, 6),
)
def test_a_run_interrupted_after_any_commit_and_resumed_equals_one_that_was_not(
    breakable, shape, seed, stride
):
    (store, fail_after), clock, thread = breakable, Clock(), f"t{next(THREADS)}"
    graph = (
        lay(new_graph(), shape, [(START, None)], clock)
        if isinstance(shape[0][1], str)
        else tangled(shape, clock, 5)
    )
    whole, runner, run = clock.run(graph.compile(), seed, max_iterations=1000), graph.compile(store), None
    for more in count(0, stride):
        fail_after(thread, more)
        with suppress(StoreError):
            run = clock.run(runner, seed + more, thread_id=thread, max_iterations=1000)
            break
    assert (run.status, run.state) == ("completed", whole.state)
    assert runner.get_run(thread).state == whole.state
