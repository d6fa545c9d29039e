"""A long value that changes a little is stored as that change, and reads back exactly as it was written."""

import copy
import json
import random

import pytest

from studio import Channel, Store
from studio.engine.patches import patch_between, patched
from studio.engine.values import freeze
from studio.runtime.reading import ThreadReader
from studio.store.codec import dumps, loads
from studio.store.database import Database
from tests.engine.graphs import draw

ALIKE = [0, 0.0, -0.0, False, 1, 1.0, True, None, "", "1", "é\0", [], {}, {"a": 1, "b": 2}, {"b": 2, "a": 1}]


def exact(value):
    """Unlike `==`, this tells 1 from 1.0 and True, and one order of keys from another."""
    return json.dumps(value)


def some_value(dice, depth):
    kind = dice.randrange(5 if depth else 2)
    if kind < 2:
        return dice.choice(ALIKE) if kind else dice.randbytes(dice.choice([3, 200])).hex()
    items = [some_value(dice, depth - 1) for _ in range(dice.randrange(9))]
    return items if kind == 2 else {f"k{dice.randrange(99)}": item for item in items}


def changed(dice, value):
    """The value with one entry changed, added, removed or moved, at some depth."""
    if isinstance(value, str):
        cut = dice.randint(0, len(value))
        return value[:cut] + "x" * dice.randrange(3) + value[cut + dice.randrange(3) :]
    if not isinstance(value, dict | list) or not value:
        return dice.choice(ALIKE)
    entries = list(value.items() if isinstance(value, dict) else enumerate(value))
    key, item = entries.pop(place := dice.randrange(len(entries)))
    action = dice.choice(["change", "change", "change", "add", "move", "remove"])
    if action != "remove":
        place = dice.randint(0, len(entries)) if action == "move" else place
        entries.insert(place, (key, changed(dice, item) if action == "change" else item))
    if action == "add":
        entries.insert(dice.randint(0, len(entries)), (f"n{dice.randrange(999)}", some_value(dice, 1)))
    return dict(entries) if isinstance(value, dict) else [item for _, item in entries]


def test_a_patch_gives_exactly_the_new_value():
    dice, made = random.Random(1), 0
    for _ in range(1500):
        new = old = freeze(some_value(dice, 3))
        for _ in range(dice.randint(1, 6)):
            new = changed(dice, new)
        new = freeze(copy.deepcopy(new) if dice.random() < 0.5 else new)
        if patch := patch_between(old, new):
            again, made = patched(freeze(loads(dumps(old))), loads(dumps(patch))), made + 1
            assert exact(again) == exact(new)
            assert isinstance(new, str) or (again.size, again.depth) == (new.size, new.depth)

    assert made > 500


ROWS = [{"id": number, "text": "x" * 50} for number in range(2000)]
TABLE = {f"row {row['id']}": row for row in ROWS}
FLAGS, TEXT = [0, 1] * 5000, "word " * 20_000


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TABLE, {**TABLE, "row 7": 1}),
        (TABLE, {"first": 1, **TABLE}),
        (TABLE, {key: row for key, row in TABLE.items() if key != "row 7"}),
        (TABLE, {"row 7": None} | TABLE),
        ({"a": [{"b": TABLE}]}, {"a": [{"b": {**TABLE, "row 7": 1}}]}),
        (ROWS, [*ROWS[:7], 1, *ROWS[8:]]),
        (ROWS, [1, *ROWS[:900], *ROWS[901:], 2]),
        (ROWS, [*ROWS[1:], ROWS[0]]),
        (ROWS, ROWS[:-1]),
        (list(range(9000)), list(range(1, 9001))),
        (FLAGS, [1, *FLAGS[1:-1], 0]),
        ({"text": TEXT}, {"text": TEXT[:999] + "new" + TEXT[1003:]}),
    ],
    ids=range(12),
)
def test_a_small_change_makes_a_small_patch_though_the_value_was_copied(old, new):
    patch = patch_between(freeze(old), freeze(new))

    assert exact(patched(freeze(old), patch)) == exact(new)
    assert len(dumps(patch)) < 120


def test_text_that_is_read_back_shorter_is_not_patched():
    old = "\ud83d\ude00" + TEXT

    assert len(loads(dumps(old))) < len(old)
    assert patch_between(old, old[:-1]) is None


def overlay(old, new):
    return {**old, **new}


REDUCERS = {"replace": "replace", "merge": "merge", "custom": overlay}
INNER = {"inputs": {"doc": "doc"}, "outputs": {"doc": "doc"}}
SHAPES = {
    "loop": ("START>b>e b>c:body c>d", {"kind": "loop", "times": 3}),
    "joins": ("START>a>b>c>e a>d>e b>f>g e>g", None),
    "forks in a loop": ("START>b>a b>c:body c>d>f c>e>f", {"kind": "loop", "times": 3}),
    "map": ("START>a>b>e b>c:body c>d", {"kind": "map", "over": [1, 2, 3]}),
    "subgraph": ("START>a>b>e a>c>e", {"kind": "subgraph", **INNER}),
}


def document(dice):
    return {f"part {number}": [some_value(dice, 2), dice.randbytes(200).hex()] for number in range(30)}


def editing_graph(shape, reducer, dice):
    def edit(state):
        new = changed(dice, state["doc"])
        return {"doc": copy.deepcopy(new) if dice.random() < 0.5 else new}

    edges, control = SHAPES[shape]
    channels = {"doc": Channel(reducer=REDUCERS[reducer])}
    nodes = {name: edit for name in "acdefg" if name in edges.replace("body", "")}
    if shape == "subgraph":
        control = {**control, "fn": draw("START>x>z START>y>z", channels, x=edit, y=edit, z=edit)}
    return draw(edges, channels, b=control or edit, **nodes)


@pytest.mark.parametrize("reducer", REDUCERS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(2))
def test_a_stored_thread_reads_exactly_as_it_ran(seed, shape, reducer, tmp_path):
    dice, events, states = random.Random(f"{seed} {shape} {reducer}"), [], []
    given = document(dice)
    with Store(tmp_path / "db") as store:
        runner = editing_graph(shape, reducer, dice).compile(store)
        for _ in range(3):
            watching = {"on_event": events.append, "on_step": lambda _, state: states.append(exact(state))}
            run = runner.invoke({"doc": given}, thread_id="t", **watching)
            assert exact(runner.get_state("t")) == exact(run.state)
            runner.update_state("t", {"doc": (edited := changed(dice, run.state["doc"]))})
            assert exact(runner.get_state("t")["doc"]) == exact(edited)
            given = changed(dice, edited)
        steps = [step for step in runner.history("t") if step.kind == "node"]
    reader = ThreadReader(Database(tmp_path / "db"))
    stored = [event.data for _, some in reader.events("t") for event in some if event.type == "node_end"]
    live = [event.data["updates"] for event in events if event.type == "node_end"]

    assert [exact(step.state) for step in steps] == states
    assert exact([step.updates for step in steps]) == exact(live)
    for data, updates in zip(stored, live, strict=True):
        assert "grown" in data or exact(data["updates"]) == exact(updates)
    assert '"patch"' in dumps([record for _, record in reader.records("t")])
    reader.database.close()
