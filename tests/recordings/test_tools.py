"""Recordings of function tools and MCP servers."""

import shutil

import pytest

from studio.store.files import StoredFiles
from tests.agents import mcp_site
from tests.agents.graphs import calls
from tests.agents.mcp_site import McpSite
from tests.recordings.recording import llm

TOOLS = """
from pathlib import Path

import rates
from fees import fee

ROUNDING = 2


def noted():
    with Path(__file__).with_name("calls").open("a") as file:
        file.write("x")


def price(x: int):
    noted()
    from shop.taxes import TAXES

    return round(x * rates.RATE + fee(), ROUNDING) + TAXES["sales"]


def unrelated():
    return 1


def balance(ctx):
    noted()
    return ctx.state["user"]


def everything(ctx):
    noted()
    return len(str(dict(ctx.state)))


def flaky():
    noted()
    return Path(__file__).with_name("data").read_text()


def report(ctx):
    noted()
    return ctx.files.save(b"sales: 4", "report.txt")


def delegate(ctx):
    return ctx.agents["helper"].chat("Help").text
"""


@pytest.fixture(autouse=True)
def tools(project):
    project.write("tools.py", TOOLS)
    project.write("rates.py", "RATE = 2\nOTHER = 1\n")
    (project.folder / "shop").mkdir()
    project.write("shop/taxes.py", "TAXES = {}\nTAXES.update(sales=0)\n")
    project.write("fees.py", "def fee():\n    return 1\n")


def uses(project, tool, name, arguments=None, times=1, helper="Helped"):
    replies = [*[calls((name, arguments or {}))] * times, "Done."]
    agents = {
        "writer": {"model": "scripted", "replies": replies, "tools": [tool]},
        "helper": {"model": "scripted", "replies": [helper]},
    }
    state = {"messages": {"type": "messages", "default": []}, "a": {}, "user": {}, "other": {}}
    project.graph({"ask": llm("Go", "a", messages="messages")}, agents=agents, state=state)


def told(state):
    return [message["content"] for message in state["messages"] if message["role"] == "tool"]


def made(project):
    noted = project.folder / "calls"
    count = len(noted.read_text()) if noted.exists() else 0
    noted.unlink(missing_ok=True)
    return count


def test_a_tool_is_called_again_once_code_that_it_reaches_has_changed(project):
    uses(project, "tools.py:price", "price", {"x": 3})
    assert (told(project.state()), made(project)) == (["7"], 1)
    for name, old, new, result in [
        ("tools.py", "return 1", "return 2", None),
        ("tools.py", "    return round", "    # In euros.\n\n    return round", None),
        ("rates.py", "OTHER = 1", "OTHER = 2", None),
        ("rates.py", "RATE = 2", "RATE = 3.333", "11.0"),
        ("fees.py", "return 1", "return 2", "12.0"),
        ("tools.py", "ROUNDING = 2", "ROUNDING = 3", "11.999"),
        ("tools.py", "+ fee()", "- fee()", "7.999"),
        ("shop/taxes.py", "sales=0", "sales=0.001", "8.0"),
    ]:
        project.write(name, (project.folder / name).read_text().replace(old, new))
        if result is None:
            project.state(mode="offline")
        else:
            assert "source: changed" in project.missed()
            assert told(project.state()) == [result]
        assert made(project) == (result is not None), new


def test_the_state_that_a_tool_reads_is_part_of_its_request(project):
    uses(project, "tools.py:balance", "balance")
    inputs = [{"user": "ann"}, {"user": "bo"}, {"user": "ann", "other": 1}]
    assert [told(project.state(each)) for each in inputs] == [["ann"], ["bo"], ["ann"]]
    assert made(project) == 2
    uses(project, "tools.py:everything", "everything")
    for each in inputs * 2:
        project.state(each)
    assert made(project) == 3


def test_a_tools_error_is_replayed_only_offline(project):
    uses(project, "tools.py:flaky", "flaky")
    failed = told(project.state())
    project.write("data", "fine")
    assert failed[0].startswith("Error: FileNotFoundError") and told(project.state(mode="offline")) == failed
    assert told(project.state()) == told(project.state()) == ["fine"]
    assert made(project) == 2


def test_a_tool_that_asks_an_agent_sees_that_agents_edit(project):
    for helper in ("Helped", "Helped more"):
        uses(project, "tools.py:delegate", "delegate", helper=helper)
        assert told(project.state()) == told(project.state(mode="offline")) == [helper]


def test_a_recorded_call_still_waits_for_its_approval(project):
    uses(project, {"call": "tools.py:price", "approval": {"edit": ["x"]}}, "price", {"x": 3})

    def answered(mode, choice, **updates):
        run = project.run(mode=mode)
        assert run.status == "paused"
        project.threads.answer(run.thread_id, choice, updates=updates)
        return told(project.drive(run.thread_id).state)[0]

    for mode in ("reuse", "offline"):
        assert answered(mode, "approve") == "7"
        assert answered(mode, "approve", x=5).endswith("The result: 11")
        assert "rejected" in answered(mode, "reject")
    assert made(project) == 2


@pytest.mark.parametrize("mode", ["reuse", None])
def test_a_tools_file_comes_back_in_a_clone(project, mode):
    uses(project, "tools.py:report", "report")
    run = project.run(mode=mode)
    if mode is None:
        project.keep(run)
    assert made(project) == 1
    clone = project.clone()
    [content] = told(clone.state(mode="offline"))
    assert StoredFiles(clone.database).read(content[-1]["file"]) == b"sales: 4"
    assert made(clone) == 0


@pytest.mark.parametrize("mode", ["reuse", None])
def test_offline_needs_neither_an_mcp_server_nor_its_token(project, mode):
    pytest.importorskip("mcp")
    project.write(".env", "SHOP_TOKEN=planted-3Zr8-value")
    with McpSite() as site:
        uses(
            project,
            {"mcp": site.url, "headers": {"Authorization": "Bearer {{ env.SHOP_TOKEN }}"}},
            "count",
            times=2,
        )
        run = project.run(mode=mode)
        if mode is None:
            project.keep(run)
        assert len(set(told(run.state))) == 2
        assert told(project.state()) == told(run.state)
    assert told(project.clone().state(mode="offline")) == told(run.state)
    assert "planted" not in project.file.read_text()


def test_an_edit_of_an_mcp_servers_script_makes_its_calls_new(project):
    pytest.importorskip("mcp")
    shutil.copy(mcp_site.__file__, script := project.folder / "shop.py")
    uses(project, {"mcp": "python -S shop.py"}, "count")
    first = told(project.state())
    assert told(project.state()) == first
    script.write_text(script.read_text().replace("{len(counted)}", "{len(counted)}!"))
    assert "source: changed" in project.missed()
    assert told(project.state())[0].endswith("!")
