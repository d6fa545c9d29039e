"""Random graphs and random things done to their threads: snapshots and kept replays change no result."""

import asyncio
import json
from collections import Counter
from dataclasses import fields, is_dataclass
from itertools import count
from random import Random

import pytest
from hypothesis import Phase, given, settings

from studio import START, Channel, Retry, RunFailed, StateGraph, Store
from studio.engine.lineage import Origin
from studio.engine.progress import Progress
from studio.engine.replay import replay
from studio.engine.values import State
from studio.runtime import keeping, replays, waiting_lists
from studio.store import rows
from tests.engine import test_properties as shapes
from tests.engine.test_properties import entry, named, noise, programs, quick, seeds, tangles

ACTIONS = 16
SPOILINGS = [
    "DELETE FROM studio_snapshots",
    "UPDATE studio_snapshots SET data = substr(data, 1, length(data) - 3)",
    "UPDATE studio_snapshots SET data = replace(data, '1', '2')",
    "UPDATE studio_snapshots SET seq = seq - 1",
    "UPDATE studio_snapshots SET format = format + 1, data = '{}'",
]


def mixed(old, new):
    return noise(old, new) % 1000


class Varied(StateGraph):
    """Makes approvals of some work nodes, and gives the others and the maps and subgraphs more to do."""

    def __init__(self, seed, channels):
        self._seed = seed
        super().__init__(
            {
                "log": Channel(default=[], reducer="append"),
                "recent": Channel(default=[], reducer="append", keep=2),
                "mix": Channel(default=0, reducer=mixed),
                "total": Channel(default=0, reducer="add"),
                "facts": Channel(default={}, reducer="merge"),
                "last": Channel(default=""),
                "own": Channel(default=""),
                **channels,
            }
        )

    def add_node(self, name, fn=None, **more):
        choice = noise(self._seed, name) % 6
        if more.get("kind") == "map":
            more |= {"locals": ["own"], "over": [*more["over"], "a", "b"]}
        elif isinstance(fn, StateGraph):
            more |= {"timeout": 600} if choice == 0 else {}
        elif fn is not None and choice < 2:
            fn, more = None, {**more, "kind": "approval", "message": "{{ last }}", "edit": ["log", "last"]}
            more.pop("router", None)
            more |= {"choices": ["approve", "reject", *(f"n{number}" for number in range(7))]}
        elif fn is not None and choice == 2:
            more["retry"] = Retry(attempts=2, wait=0)
        return super().add_node(name, fn, **more)


class Nodes:
    """Work that asks, fails at first, makes recorded calls and writes to every kind of channel."""

    def __init__(self, seed, meddle):
        self.seed, self.meddle, self.tries, self.made = seed, meddle, Counter(), Counter()

    def node(self, name, then=lambda state, update: update):
        async def run(state, ctx):
            self.meddle()
            habit, said = noise(name, self.seed), entry((name, state.get("item")), state["log"])
            if habit % 3 == 0:
                said = ctx.once("said", lambda: self.made.update([name]) or said)
            for number in range(habit % 7 - 4):
                said += ctx.ask(f"Question {number} on {state['last']}?")
            self.tries[ctx.idempotency_key] += 1
            if habit % 5 == 0 and self.tries[ctx.idempotency_key] == 1:
                raise ValueError("not yet")
            update = {"log": said, "recent": said, "mix": said, "total": 0.1, "last": said, "own": said}
            update["facts"] = {name: {said: state["own"]}}
            return then(state, {key: update[key] for key in update if noise(key, said) % 3 == 0})

        return run


class World:
    """One thread on a store of its own. Without `caches`, every call replays the whole journal."""

    def __init__(self, shape, seed, caches, patch):
        self.store, self.thread, self.caches = Store(":memory:"), "t", caches
        self._shape, self._seed, self._patch, self._chance = shape, seed, patch, Random(seed)
        self.database, self.nodes = self.store._open(None), Nodes(seed, self._meddle)
        self._version = 0
        self.compile()

    def compile(self, changes=0):
        self._version += changes
        added = {f"added{number}": Channel(default=number) for number in range(self._version)}
        self._patch.setattr(shapes, "new_graph", lambda: Varied(self._seed, added))
        if isinstance(self._shape[0][1], str):
            graph = shapes.lay(shapes.new_graph(), self._shape, [(START, None)], self.nodes)
        else:
            graph = shapes.tangled(self._shape, self.nodes, 5)
        before, after = (
            [name for name in graph.model.nodes if noise(name, self._seed, when) % 9 == 0] for when in "ba"
        )
        self.runner = graph.compile(self.store, interrupt_before=before, interrupt_after=after)

    def _meddle(self):
        """Spoil the snapshots now and then, also from within a node."""
        if self.caches and self._chance.random() < 0.1:
            with self.database.write() as connection:
                connection.exec_driver_sql(self._chance.choice(SPOILINGS))

    def do(self, action):
        """Which branches finish before a failure depends on timing, so a failed thread is resumed at once."""
        self._patch.setattr(keeping, "ROOM_A_STEP", 10**9 if self.caches else 0)
        self._patch.setattr(waiting_lists, "MANY", 0 if self.caches else 10**9)
        for _ in range(200):
            self._meddle()
            if not self.caches or self._chance.random() < 0.25:
                self._forget()
            try:
                action(self)
                break
            except RunFailed as failed:
                if "not yet" not in str(failed):
                    break
                self.check()
                action = World.go_on
        self.check()
        return self._result()

    def _forget(self):
        with self.database.read() as connection:
            if row := rows.find(connection, self.thread):
                replays.kept.take(row.salt)

    def check(self):
        """What is kept, and the snapshot with the later records, are both what the journal alone gives."""
        if not self.caches:
            return
        with self.database.read() as connection:
            row, whole = rows.require(connection, self.thread), Progress()
            for _, record in rows.records(connection, row.key):
                change = replay(whole, record)
                if record["type"] == "input":
                    before_the_turn = change[0]
                elif record["type"] == "discard":
                    assert repr(sorted(change[2].items())) == repr(sorted(before_the_turn.items()))
                    used.update(discards=1)
            kept, stored = replays.take(connection, row), replays.take(connection, row)
        replays.put_back(row, kept)
        assert outline(kept.progress) == outline(stored.progress) == outline(whole)
        everyone = whole.view(whole.root.all_cursors(), whole.root).state.changed(whole.reduced)
        assert repr(whole.overall().state) == repr(everyone)
        used.update(snapshots=stored.saved > 0, standstills=kept.standstill is not None)

    def pending(self):
        pauses = self.runner.get_run(self.thread).pending
        return sorted(pauses, key=lambda each: repr((each.path, each.node, each.message, each.data)))

    def _result(self):
        run = self.runner.get_run(self.thread)
        asked = [(p.path, p.node, p.kind, p.message, p.data, p.revision) for p in self.pending()]
        steps = Counter(
            (step.kind, step.node, step.path, step.discarded) for step in self.runner.history(self.thread)
        )
        return run.status, run.state, asked, steps, self.nodes.made, run.queued

    def go_on(self, values=None, if_unfinished="refuse"):
        if values is None and self.runner.get_run(self.thread).status == "failed":
            self.runner._threads().resume(self.thread, passing=False)
        asyncio.run(
            self.runner.ainvoke(values, thread_id=self.thread, max_iterations=3, if_unfinished=if_unfinished)
        )

    def answer(self, number):
        pauses = self.pending()
        pause = pauses[number % len(pauses)]
        if sum((each.path, each.node) == (pause.path, pause.node) for each in pauses) > 1:
            return  # the two worlds could pick different ones
        edits = {"last": f"edited {number}", "log": [*pause.data.get("edit", {}).get("log", ()), "added"]}
        updates = edits if number % 4 == 0 and pause.choices else None
        choice = "reject" if number % 7 == 0 else "approve"
        self.runner.answer(self.thread, choice, pause=pause.id, updates=updates)

    def edit(self, number):
        self.runner.update_state(self.thread, {"last": str(number), "mix": number}, reduce=number % 2 == 0)

    def fork(self):
        self.edit(1)  # so that the last step is the same in both worlds
        self.thread = self.runner.fork(self.thread, self.runner.history(self.thread)[-1].step)


used = Counter()


def outline(thing, seen=None):
    """All that a progress holds and what it shares, but for the writes that no merge reads."""
    seen = {} if seen is None else seen
    if is_dataclass(thing) or isinstance(thing, Progress) or type(thing) is object:
        if id(thing) in seen:
            return f"#{seen[id(thing)]}"
        seen[id(thing)] = len(seen)
        names = (
            [each.name for each in fields(thing)] if is_dataclass(thing) else getattr(thing, "__dict__", ())
        )
        unread = "writes" if isinstance(thing, Origin) and not thing.parents else None
        return {name: outline_of_field(name, getattr(thing, name), seen) for name in names if name != unread}
    if isinstance(thing, dict):
        pairs = [(outline(key, seen), outline(value, seen)) for key, value in thing.items()]
        return [type(thing).__name__, pairs] if isinstance(thing, State) else pairs
    return [outline(item, seen) for item in thing] if isinstance(thing, list | tuple) else repr(thing)


def outline_of_field(name, value, seen):
    if name in ("record", "retry", "carry"):
        return json.dumps(value)
    if name == "private":
        return seen.setdefault(id(value), len(seen)), outline(value, seen)
    return outline(dict(sorted(value.items())) if name == "unfinished" else value, seen)


def next_action(chance, status, asked):
    number, roll = chance.randrange(1000), chance.random()
    if roll < 0.08:
        return lambda world: world.edit(number)
    if roll < 0.12:
        return World.fork
    if roll < 0.16:
        return lambda world: world.compile(changes=1) or world.go_on()
    if roll < 0.24:
        return World.compile
    if roll < 0.36:
        how = "queue" if roll < 0.3 else "discard"
        return lambda world: world.go_on({"log": [f"{how} {number}"], "mix": number}, how)
    if asked and roll < 0.95:
        return lambda world: world.answer(number)
    return lambda world: world.go_on({"log": f"turn {number}"} if status == "completed" else None)


@settings(quick, max_examples=30, phases=[Phase.generate])
@given(programs.map(lambda program: named(program, count())) | tangles(), seeds)
def compare_worlds(shape, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keeping, "STEPS_APART", 1 + seed % 4)
        patch.setattr(keeping, "STEPS_BEFORE_AN_END", seed % 5)
        bare, cached = (World(shape, seed, caches, patch) for caches in (False, True))
        chance, action = Random(seed), lambda world: world.go_on({"last": "first"})
        for _ in range(ACTIONS):
            expected = bare.do(action)
            assert cached.do(action) == expected
            action = next_action(chance, expected[0], expected[2])


def test_a_thread_with_caches_that_come_and_go_equals_one_without():
    compare_worlds()

    assert min(used["snapshots"], used["standstills"], used["discards"]) > 50
