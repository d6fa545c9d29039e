"""What passes between a model and a tool: names, arguments and results; and how long a call may take."""

import asyncio
import datetime
import itertools
import json
import re
import sqlite3
import threading
from collections import deque
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from types import SimpleNamespace

import pytest
import sqlalchemy
from pydantic import BaseModel

from tests.agents.graphs import calls, chat, data_of, says, scripted
from tests.agents.loopback import Turn
from tests.agents.tooling import tool_results


def told(function, arguments=None, **settings):
    """What the model is told of one call, and the warnings."""
    name, events = getattr(function, "func", function).__name__, []
    agent = scripted(calls((name, arguments or {})), "Done.", tools=[{"call": function, **settings}])
    [result] = tool_results(chat(agent).invoke(says("Go"), on_event=events.append))
    return result, [each["message"] for each in data_of(events, "warning")]


def test_every_kind_of_parameter_gets_its_argument():
    def every(fixed, a: int, ctx, /, b: int = 2, *rest: int, c: int = 3, **more: int):
        return [fixed, a, ctx.node, b, rest, c, more]

    result, _ = told(partial(every, 0), {"a": 1, "rest": [7, 8], "z": 9})

    assert json.loads(result) == [0, 1, "ask", 2, [7, 8], 3, {"z": 9}]


def test_the_model_cannot_replace_what_a_partial_has_fixed():
    def balance(account, **filters):
        return account

    assert 'no parameter "account"' in told(partial(balance, account="mine"), {"account": "yours"})[0]


class Line(BaseModel):
    tags: list[str]
    count: int = 1


@pytest.mark.parametrize(
    ("arguments", "got"),
    [
        ({"lines": '[{"tags": ["a"]}]'}, {"lines": [{"tags": ["a"], "count": 1}]}),
        ({"lines": ['{"tags": "[\\"a\\"]", "count": null}']}, {"lines": [{"tags": ["a"], "count": 1}]}),
        ({"lines": "[]", "text": "[1]"}, {"lines": [], "text": "[1]"}),
        ({"text": None, "limit": None, "top": None}, {"top": None}),
    ],
)
def test_json_sent_as_text_and_null_for_a_default_are_understood(arguments, got):
    def order(lines: list[Line] | None = None, text: str = None, limit: int = 10, top: int | None = 5):  # noqa: RUF013
        return {"lines": lines, "text": text, "limit": limit, "top": top}

    assert json.loads(told(order, arguments)[0]) == {
        "lines": None,
        "text": None,
        "limit": 10,
        "top": 5,
        **got,
    }


def cursor(query):
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    return database.execute(query)


def alchemy_rows():
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        return connection.execute(sqlalchemy.text("select 'pot' as item")).all()


async def headlines():
    yield "one"
    yield {"two": 2}


class Customer:
    def __init__(self):
        self.name, self._password, self.friend = "Ada", "hidden", self


@dataclass
class Page:
    rows: object


@pytest.mark.parametrize(
    ("make", "data"),
    [
        (lambda: cursor("select 'pot' as item").fetchall(), [{"item": "pot"}]),
        (lambda: cursor("select 1 as id, 2 as id"), [[["id", 1], ["id", 2]]]),
        (lambda: Page(cursor("select 1 as id").fetchone()), {"rows": {"id": 1}}),
        (alchemy_rows, [{"item": "pot"}]),
        (lambda: (threading.current_thread().name for _ in "x"), ["studio-call"]),
        (headlines, ["one", {"two": 2}]),
        (lambda: [{"a": 1}.keys(), range(2), deque([1])], [["a"], [0, 1], [1]]),
        (
            lambda: {datetime.date(2030, 1, 4): Decimal("1.50"), 1: float("nan")},
            {"2030-01-04": "1.50", "1": None},
        ),
        (lambda: [ValueError("odd"), "half \udc80"], ["odd", "half ?"]),
        (Customer, {"name": "Ada", "friend": "(the Customer that holds this)"}),
    ],
)
def test_a_result_reaches_the_model_as_data(make, data):
    def fetch():
        return make()

    result, warnings = told(fetch)

    assert (json.loads(result), warnings) == (data, [])


def test_frames_and_arrays_reach_the_model_whole():
    pandas, numpy = pytest.importorskip("pandas"), pytest.importorskip("numpy")
    frame = pandas.DataFrame({"note": ["long " * 30, None], "day": pandas.to_datetime(["2030-01-04", None])})

    def fetch():
        return {
            "frame": frame,
            "sums": pandas.DataFrame({"town": ["Ely", "Ely"], "n": [1, 2]}).groupby("town").sum(),
            "series": pandas.Series([1, 2], index=["a", "b"]),
            "array": numpy.arange(2000),
            "held": SimpleNamespace(array=numpy.arange(2000)),
            "many": list(numpy.zeros(100_000, dtype=int)),
            "scalars": [numpy.int64(1), numpy.bool_(True), numpy.datetime64("2030-01-04", "ns")],
        }

    assert json.loads(told(fetch)[0]) == {
        "frame": [{"note": "long " * 30, "day": "2030-01-04T00:00:00"}, {"note": None, "day": None}],
        "sums": [{"town": "Ely", "n": 3}],
        "series": {"a": 1, "b": 2},
        "array": list(range(2000)),
        "held": {"array": list(range(2000))},
        "many": [0] * 100_000,
        "scalars": [1, True, "2030-01-04T00:00:00.000000000"],
    }


def test_a_result_that_holds_no_data_is_a_failed_call():
    def fetch():
        return {"lock": threading.Lock()}

    result, [warning] = told(fetch)

    assert "The call was made, but" in result and "holds a lock" in warning


def test_an_error_within_a_generator_is_a_failed_call():
    def fetch():
        yield 1 / 0

    assert told(fetch)[0] == "Error: ZeroDivisionError: division by zero"


def huge():
    return "line of the log\n" * 400_000


def endless():
    yield from itertools.repeat("line of the log")


async def endless_async():
    while True:
        yield "line of the log"


@pytest.mark.parametrize("tool", [huge, endless, endless_async])
def test_a_huge_result_is_cut_and_both_the_model_and_the_user_are_told(tool):
    result, [warning] = told(tool)

    assert 400_000 < len(result) < 400_200
    assert "cut off after 400,000 characters" in result[-200:] and "400,000" in warning


def named(name):
    def tool():
        return name

    tool.__name__ = name
    return {"call": tool, "approval": True}


def test_any_names_become_distinct_ones_for_the_model_and_stay_real_for_people(server):
    names = ["查库存", "查价格", "größe", "a.b", "a_b", "x" * 70 + "1", "x" * 70 + "2"]

    def offered(names):
        server.will("Ready.")
        chat(server.agent(tools=[named(name) for name in names])).invoke(says("Go"))
        return [tool["function"] for tool in server.requests[-1].body["tools"]]

    tools = offered(names)
    assert offered(names[::-1]) == tools[::-1] and tools[0]["description"] == "查库存"
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{,63}", tool["name"]) for tool in tools)
    server.will(Turn(calls=[(tool["name"], {}) for tool in tools]), "Done.")
    runner = chat(server.agent(tools=[named(name) for name in names]))
    assert [pause.data["tool"] for pause in runner.invoke(says("Go"), thread_id="t").pending] == names
    assert tool_results([runner.answer("t", "approve") for _ in names][-1]) == names


@pytest.mark.parametrize("name", ["größe", "gr__e"])
def test_a_call_may_use_a_tools_own_name_or_the_one_that_older_threads_hold(name):
    runner = chat(scripted(calls((name, {})), "Done.", tools=[named("größe")]))

    assert runner.invoke(says("Go")).pending[0].message == "Let writer call größe?"


def test_a_call_that_runs_past_its_timeout_is_a_failed_call():
    over = threading.Event()

    def blocks():
        over.wait()

    async def waits():
        await asyncio.Event().wait()

    try:
        for tool in (blocks, waits):
            result, [warning] = told(tool, timeout=0.05)
            assert result.startswith("Error: ") and "timeout of 0.05 s" in warning
    finally:
        over.set()


def test_a_tools_own_timeout_error_is_not_taken_for_its_timeout():
    def fetch():
        raise TimeoutError("the database is slow")

    assert told(fetch, timeout=600)[0] == "Error: TimeoutError: the database is slow"
