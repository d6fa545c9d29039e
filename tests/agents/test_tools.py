from __future__ import annotations

import datetime
import socket
import subprocess
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING, Literal

import psutil
import pytest
from pydantic import BaseModel

from studio import Retry, Store, load
from tests.agents.graphs import calls, chat, data_of, failure, one_node, says, scripted
from tests.agents.loopback import Turn
from tests.agents.tooling import tool_results
from tests.live_server import until

if TYPE_CHECKING:
    from studio import Context


class Guest(BaseModel):
    name: str


def book(day: datetime.date, ctx: Context, guest: Guest, room: Literal["single", "double"] = "single"):
    """Book a room.

    Args:
        day: The day of arrival.
    """
    return {"day": day, "weekday": day.strftime("%A"), "guest": guest, "room": room, "node": ctx.node}


def test_a_tool_is_described_by_its_signature_and_gets_typed_arguments(server):
    server.will(Turn(calls=[("book", {"day": "2030-01-04", "guest": {"name": "Ann"}})]), "Booked.")

    run = chat(server.agent(tools=[book])).invoke(says("A room"))

    described = server.requests[0].body["tools"][0]["function"]
    assert described["description"] == "Book a room."
    assert list(described["parameters"]["properties"]) == ["day", "guest", "room"]
    assert described["parameters"]["properties"]["day"]["description"] == "The day of arrival."
    assert tool_results(run) == [
        '{"day": "2030-01-04", "weekday": "Friday", "guest": {"name": "Ann"}, '
        '"room": "single", "node": "ask"}'
    ]


def test_a_call_may_give_its_arguments_as_args():
    def double(n: int):
        return 2 * n

    agent = scripted({"tool_calls": [{"name": "double", "args": {"n": 4}}]}, "Done.", tools=[double])

    assert tool_results(chat(agent).invoke(says("Go"))) == ["8"]


def test_a_tool_that_exits_is_a_failed_call():
    def parse():
        sys.exit(2)

    run = chat(scripted(calls(("parse", {})), "Sorry.", tools=[parse])).invoke(says("Go"))

    assert (tool_results(run), run.state["reply"]) == (["Error: SystemExit: 2"], "Sorry.")


def test_methods_partials_and_async_functions_serve_as_tools():
    class Shop:
        def stock(self, item: str) -> str:
            return f"3 {item}"

    async def convert(amount: float, rate: float) -> float:
        return amount * rate

    script = calls(("stock", {"item": "pots"}), ("convert", {"amount": 2}))
    agent = scripted(script, "Done.", tools=[Shop().stock, partial(convert, rate=1.5)])

    assert tool_results(chat(agent).invoke(says("Go"))) == ["3 pots", "3.0"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (("divid", {}), 'no tool named "divid". Did you mean "divide"?'),
        (("divide", {"a": "many", "b": 1}), "a: Input should be a valid integer"),
        (("divide", '{"a": 1,'), "must be a JSON object"),
        (("divide", {"a": 1, "b": 0}), "ZeroDivisionError"),
    ],
)
def test_a_call_that_goes_wrong_is_told_to_the_model_and_shown_as_a_warning(server, call, words):
    def divide(a: int, b: int):
        return a / b

    server.will(Turn(calls=[call]), "Sorry.")
    events = []

    run = chat(server.agent(tools=[divide])).invoke(says("Go"), on_event=events.append)

    assert run.state["reply"] == "Sorry."
    assert words in server.requests[1].body["messages"][-1]["content"]
    assert words in data_of(events, "warning")[0]["message"]


def test_the_calls_of_one_round_run_side_by_side_each_with_its_own_key():
    together = threading.Barrier(2, timeout=30)

    def meet(ctx):
        together.wait()
        return ctx.idempotency_key

    agent = scripted(calls(("meet", {}), ("meet", {})), "Done.", tools=[meet])

    keys = tool_results(chat(agent).invoke(says("Go")))

    assert len(set(keys)) == 2 and not any(key.startswith("Error") for key in keys)


def test_a_model_that_never_stops_calling_tools_fails_at_the_limit():
    made = []
    agent = scripted(calls(("again", {})), tools=[lambda: made.append(1)], max_tool_rounds=3)
    agent.tools[0].__name__ = "again"

    assert "after 3 rounds" in failure(one_node(agent))
    assert len(made) == 3


def test_two_tools_of_one_name_are_refused():
    assert '2 tools are named "book"' in failure(one_node(scripted("x", tools=[book, book])))


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int):
        paid.append(amount)
        return "paid"

    return {"call": pay, "approval": True}


def test_a_pause_in_round_five_repeats_none_of_the_first_four(server, pay, paid):
    looked = []

    def look(n: int):
        looked.append(n)

    server.will(
        *(Turn(calls=[("look", {"n": n})]) for n in range(4)), Turn(calls=[("pay", {"amount": 5})]), "Done."
    )
    runner = chat(server.agent(tools=[look, pay]))

    [pause] = runner.invoke(says("Go"), thread_id="t").pending
    assert (pause.kind, pause.data["tool"], pause.data["arguments"], paid) == (
        "tool",
        "pay",
        {"amount": 5},
        [],
    )

    assert runner.answer("t", "approve").state["reply"] == "Done."
    assert (looked, paid, len(server.requests)) == ([0, 1, 2, 3], [5], 6)
    assert runner.cost_report().rows[0]["calls"] == 6


def test_a_rejected_call_is_not_made_and_the_model_hears_the_comment(pay, paid):
    runner = chat(scripted(calls(("pay", {"amount": 1}), ("pay", {"amount": 900})), "Done.", tools=[pay]))
    runner.invoke(says("Go"), thread_id="t")

    assert runner.answer("t", "approve").pending[0].data["arguments"] == {"amount": 900}
    run = runner.answer("t", "reject", comment="Too much")

    assert (run.status, paid) == ("completed", [1])
    assert tool_results(run) == [
        "paid",
        "A person rejected this call, so it was not made. Their comment: Too much",
    ]


def test_an_approval_does_not_carry_over_to_the_other_arguments_of_a_retry(pay, paid):
    script = (calls(("pay", {"amount": 1})), "not JSON", calls(("pay", {"amount": 900})), {})
    runner = one_node(
        scripted(*script, tools=[pay]), schema={"type": "object"}, retry=Retry(attempts=2, wait=0)
    )
    runner.invoke(thread_id="t")

    run = runner.answer("t", "approve")

    assert (run.status, run.pending[0].data["arguments"], paid) == ("paused", {"amount": 900}, [1])


def test_a_question_inside_a_finished_tool_lends_its_answer_to_no_later_one():
    def confirm(ctx):
        return ctx.once("noted", lambda: ctx.idempotency_key) and str(ctx.ask("Sure?", ["yes", "no"]))

    runner = chat(scripted(calls(("confirm", {})), calls(("confirm", {})), "Done.", tools=[confirm]))
    runner.invoke(says("Go"), thread_id="t")

    assert runner.answer("t", "yes").status == "paused"
    assert tool_results(runner.answer("t", "no")) == ["yes", "no"]


AGENT_FILE = """
state:
  messages: {type: messages}
  reply: {}
agents:
  writer: %s
nodes:
  ask: {kind: llm, agent: writer, prompt: Go, messages: messages, into: reply}
edges:
  - {from: START, to: ask}
"""

DYING_TOOL = """
import os, pathlib

def step(n: int, ctx):
    log = pathlib.Path("steps.log")
    with log.open("a", encoding="utf-8") as file:
        print(n, ctx.idempotency_key, file=file)
    if len(log.read_text(encoding="utf-8").splitlines()) == 5:
        os._exit(9)
"""


def test_a_crash_in_round_five_repeats_none_of_the_first_four(server, tmp_path):
    agent = server.agent(tools=["tools.py:step"]).model_dump_json(exclude_defaults=True)
    (tmp_path / "a.graph.yaml").write_text(AGENT_FILE % agent, encoding="utf-8")
    (tmp_path / "tools.py").write_text(DYING_TOOL, encoding="utf-8")
    server.will(*(Turn(calls=[("step", {"n": n})]) for n in range(1, 6)), "Done.")
    script = (
        "from studio import *; load('a.graph.yaml').compile(checkpointer=Store('a.db')).invoke(thread_id='t')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9

    run = load("a.graph.yaml").compile(checkpointer=Store("a.db")).invoke(thread_id="t")

    steps = [line.split(" ", 1) for line in (tmp_path / "steps.log").read_text(encoding="utf-8").splitlines()]
    assert (run.state["reply"], len(server.requests)) == ("Done.", 6)
    assert [n for n, _ in steps] == ["1", "2", "3", "4", "5", "5"]
    assert steps[4] == steps[5] and len({key for _, key in steps}) == 5


MCP_SERVER = """
import os, sys
from mcp.server import MCPServer

server = MCPServer("test")

@server.tool()
def greet(name: str) -> str:
    "Greet someone."
    if not name:
        raise ValueError("nobody")
    return f"{os.environ.get('GREETING', 'Hello')}, {name}"

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"""


@pytest.fixture
def mcp_script(tmp_path):
    pytest.importorskip("mcp")
    (tmp_path / "my server.py").write_text(MCP_SERVER, encoding="utf-8")
    return "my server.py"


def test_an_mcp_command_offers_tools_that_can_need_approval_and_leaves_no_process(
    server, tmp_path, mcp_script
):
    (tmp_path / ".env").write_text("GREETING=Howdy", encoding="utf-8")
    server.will(Turn(calls=[("greet", {"name": "Ann"})]), "Done.")
    runner = chat(server.agent(tools=[{"mcp": f'python "{mcp_script}"', "approval": True}]), folder=tmp_path)

    assert runner.invoke(says("Go"), thread_id="t").status == "paused"
    assert tool_results(runner.answer("t", "approve")) == ["Howdy, Ann"]
    assert "Greet someone." in server.requests[0].text
    assert not [child for child in psutil.Process().children() if mcp_script in child.cmdline()]


def test_an_mcp_address_offers_tools_and_reports_their_errors(mcp_script):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    script = calls(("greet", {"name": "Ann"}), ("greet", {"name": ""}))
    with subprocess.Popen([sys.executable, mcp_script, str(port)]) as process:
        try:
            until(lambda: any(c.status == "LISTEN" for c in psutil.Process(process.pid).net_connections()))
            run = chat(scripted(script, "Done.", tools=[{"mcp": f"http://127.0.0.1:{port}/mcp"}])).invoke(
                says("Go")
            )
        finally:
            process.kill()

    greeting, error = tool_results(run)
    assert greeting == "Hello, Ann" and error.startswith("Error: ")


@pytest.mark.parametrize(
    ("command", "words"), [("python missing.py", "can't open file"), ("no-such-program", "no-such-program")]
)
def test_an_mcp_server_that_does_not_start_is_explained(mcp_script, command, words):
    message = failure(one_node(scripted("x", tools=[{"mcp": command}])))

    assert "could not be reached or started" in message and words in message
