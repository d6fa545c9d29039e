"""MCP servers: their headers, their results, their failures, and their life across a node's pauses."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from studio import Agent, Store
from studio.service.workers.processes import has_ended
from tests.agents import mcp_site
from tests.agents.graphs import calls, chat, data_of, failure, printed_by, says, scripted
from tests.agents.mcp_site import McpSite
from tests.live_server import until
from tests.service.working import at_work, reaches

pytest.importorskip("mcp")

COMMAND = f'python -S "{mcp_site.__file__}"'
TOKEN = "planted-3Zr8-value"
COUNT = calls(("count", {}))


def results(run):
    return [message["content"] for message in run.state["messages"] if message["role"] == "tool"]


def told(*replies, **tool):
    """What the model is told of each call."""
    return results(chat(scripted(*replies, "Done.", tools=[tool])).invoke(says("Go")))


def counts(run):
    return [tuple(map(int, text.split())) for text in results(run)]


def counting(store=None):
    """A graph that pauses before each of two calls."""
    return chat(scripted(COUNT, COUNT, "Done.", tools=[{"mcp": COMMAND, "approval": True}]), store=store)


def after_one_call(runner, thread="t"):
    """The id of the server's process, which has had one call while the second waits."""
    before = servers()
    runner.invoke(says("Go"), thread_id=thread)
    assert runner.answer(thread, "approve").status == "paused"
    [pid] = servers() - before
    return pid


def servers():
    children = psutil.Process().children(recursive=True)
    return {each.pid for each in children if command_of(each)[1:] == ["-S", mcp_site.__file__]}


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def finish(runner, thread="t"):
    """The counts of the finished run, and its warnings."""
    events = []
    run = runner.answer(thread, "approve", on_event=events.append)
    return [count for _, count in counts(run)], [data["message"] for data in data_of(events, "warning")]


def test_headers_are_sent_and_their_secrets_never_stored(tmp_path):
    (tmp_path / ".env").write_text(f"CRM={TOKEN}", encoding="utf-8")
    with McpSite() as site:
        tool = {"mcp": site.url, "headers": {"Authorization": "Bearer {{ env.CRM }}"}}
        replies = iter([calls(("give", {"content": [text(f"I got {TOKEN}")]})), "Done."])
        agent = Agent(model=lambda *_, **__: next(replies), tools=[tool])
        run = chat(agent, folder=tmp_path, store=Store(tmp_path / "a.db")).invoke(says("Go"))

    assert site.keys == {f"Bearer {TOKEN}"} and results(run) == ["I got [CRM]"]
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        assert TOKEN not in "".join(database.iterdump())


@pytest.mark.parametrize(
    ("status", "headers", "words"),
    [
        (401, {}, "It answered 401 Unauthorized. Give the tool its key in `headers`"),
        (403, {"Authorization": "old"}, "It answered 403 Forbidden. Check the key in the tool's `headers`"),
        (502, {}, "It answered 502 Bad Gateway."),
    ],
)
def test_a_refusal_is_named_at_the_start_and_at_a_call(status, headers, words):
    with McpSite(lambda method, key: status) as site:
        assert words in failure(
            chat(scripted("x", tools=[{"mcp": site.url, "headers": headers}])), says("Go")
        )
    with McpSite(lambda method, key: method in ("tools/call", "server/discover") and status) as site:
        assert words in told(COUNT, mcp=site.url, headers=headers)[0]


@pytest.mark.parametrize(
    ("value", "words"), [("{{ env.NO_SUCH_VALUE }}", "NO_SUCH_VALUE is not set"), ("a\nb", "line break")]
)
def test_headers_that_cannot_be_sent_are_explained(value, words):
    with McpSite() as site:
        message = failure(chat(scripted("x", tools=[{"mcp": site.url, "headers": {"A": value}}])), says("Go"))

    assert "`headers`" in message and words in message and not site.connections


def text(words):
    return {"type": "text", "text": words}


SOUND = {"type": "audio", "data": "aGVsbG8=", "mimeType": "audio/wav"}
SOUND_NOTE = "[audio content was left out: audio/wav, 5 bytes]"


@pytest.mark.parametrize(
    ("content", "data", "given"),
    [
        (
            [text("Read."), {"type": "resource", "resource": {"uri": "file:///a.md", "text": "# A"}}],
            None,
            "Read.\n[Resource file:///a.md]\n# A",
        ),
        (
            [{"type": "resource", "resource": {"uri": "file:///a", "blob": "aGk=", "mimeType": "font/ttf"}}],
            None,
            "[Resource file:///a was left out: font/ttf, 2 bytes]",
        ),
        (
            [{"type": "resource_link", "uri": "crm://7", "name": "Ann", "description": "A customer"}],
            None,
            "[Link to crm://7: Ann, A customer]",
        ),
        ([text("Found 1.")], {"ids": [7]}, 'Found 1.\n{"ids": [7]}'),
        ([], {"ids": [7]}, '{"ids": [7]}'),
        ([text('{\n "a": 1, "b": 2}')], {"b": 2, "a": 1}, '{\n "a": 1, "b": 2}'),
        ([text("7")], {"result": "7"}, "7"),
        ([text("a"), text('{"b": 1}')], {"result": ["a", {"b": 1}]}, 'a\n{"b": 1}'),
        ([text("a" * 300)], {"page": "a" * 300, "n": 1}, "a" * 300 + '\n{"page": "[given above]", "n": 1}'),
        ([SOUND], {"wav": SOUND["data"]}, SOUND_NOTE + '\n{"wav": "[left out]"}'),
    ],
    ids=range(10),
)
def test_the_model_is_given_all_of_a_result_once(content, data, given):
    result = {"content": content} | ({"structuredContent": data} if data else {})
    with McpSite() as site:
        assert told(calls(("give", result)), mcp=site.url) == [given]


def test_a_server_that_dies_is_told_with_its_last_words():
    first, second = told(calls(("die", {})), COUNT, mcp=COMMAND)

    assert "has ended: Out of memory" in first and "has ended" in second


def test_a_call_that_hangs_meets_the_default_limit_and_its_server_is_ended(monkeypatch):
    monkeypatch.setattr("studio.agents.tools.mcp_servers.CALL_SECONDS", 0.2)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    monkeypatch.setattr("mcp.client.stdio.FORCE_KILL_TIMEOUT", 0.1)

    assert "did not answer within 0.2 seconds" in told(calls(("hang", {})), mcp=COMMAND)[0]
    until(lambda: not servers())


def test_a_server_lives_through_the_pauses_of_its_own_visit_and_no_longer():
    runner = counting()
    pids = [after_one_call(runner, thread) for thread in "ab"]

    assert [finish(runner, thread) for thread in "ab"] == [([1, 2], [])] * 2
    assert all(map(has_ended, pids))


def test_a_server_that_died_during_a_pause_is_started_again_with_a_warning():
    pid = after_one_call(runner := counting())
    psutil.Process(pid).kill()
    until(lambda: has_ended(pid))

    numbers, [warning] = finish(runner)
    assert numbers == [1, 1] and "has lost whatever it remembered" in warning


def test_only_so_many_servers_wait_and_those_never_called_go_first(monkeypatch):
    monkeypatch.setattr("studio.agents.tools.mcp_waiting.MOST_KEPT", 1)
    pid = after_one_call(runner := counting())
    runner.invoke(says("Go"), thread_id="other")

    assert servers() == {pid}
    assert finish(runner) == ([1, 2], [])
    runner.answer("other", "approve")
    assert finish(runner, "other") == ([1, 2], [])


def test_a_server_that_waits_too_long_is_ended(monkeypatch):
    monkeypatch.setattr("studio.agents.tools.mcp_waiting.IDLE_SECONDS", 0.01)

    assert counting().invoke(says("Go")).status == "paused"
    until(lambda: not servers())


def test_a_server_that_missed_calls_in_another_process_is_not_used_again(tmp_path):
    runner = counting(Store(tmp_path / "a.db"))
    runner.invoke(says("Go"), thread_id="t")
    [stale] = servers()
    printed_by("from tests.agents.test_mcp import *; counting(Store('a.db')).answer('t', 'approve')")

    numbers, [warning] = finish(runner)
    assert numbers == [1, 1] and "has lost" in warning and has_ended(stale)


def test_a_hung_server_does_not_outlive_a_killed_process(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    script = "from tests.agents.test_mcp import *; told(calls(('hang', {})), mcp=COMMAND)"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            pid = until(lambda: Path("hung").exists() and Path("hung").read_text())
        finally:
            process.kill()

    until(lambda: has_ended(int(pid)))


@pytest.mark.parametrize("unattended", [False, True])
def test_a_server_lives_through_pauses_in_a_worker(tmp_path, unattended):
    tools = [{"mcp": COMMAND, "approval": True}]
    graph = {
        "state": {"messages": {"type": "messages"}},
        "agents": {"a": {"model": "scripted", "replies": [COUNT, COUNT, "Done."], "tools": tools}},
        "nodes": {"ask": {"kind": "llm", "agent": "a", "messages": "messages"}},
        "edges": [{"from": "START", "to": "ask"}],
    }
    (tmp_path / "a.graph.yaml").write_text(json.dumps(graph), encoding="utf-8")

    async def scenario(studio):
        threads = await asyncio.gather(*(studio.runs.start("a.graph.yaml", says("Go")) for _ in range(2)))
        for thread in threads:
            await reaches(studio, thread, "paused")
        for status in ("paused", "completed"):
            for thread in threads if status == "paused" else reversed(threads):
                await studio.runs.answer(thread, "approve")
                await reaches(studio, thread, status, "failed")
        return [counts(studio.threads.get(thread)) for thread in threads]

    for (first, one), (second, two) in at_work(tmp_path, scenario, unattended=unattended):
        assert (first, one, two) == (second, 1, 2)
