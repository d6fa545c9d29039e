import asyncio
import subprocess
import sys
from decimal import Decimal

import pytest

from studio.agents.probe import probe
from studio.agents.remote.providers import PROVIDERS
from tests.agents.graphs import chat, data_of, failure, one_node, says
from tests.agents.loopback import MODELS, Refusal, Turn

VERDICT = {"type": "object", "properties": {"done": {"type": "boolean"}}, "required": ["done"]}


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def test_every_provider_streams_its_reply_and_reports_usage(server, provider):
    server.will(Turn("Grüße aus 東京, and welcome.", tokens=(1200, 200, 34)))
    runner = one_node(server.agent(provider, instructions="Be brief.", settings={"max_tokens": 777}))
    events = []

    run = runner.invoke(on_event=events.append)

    tokens = data_of(events, "token")
    assert run.state["reply"] == "".join(token["text"] for token in tokens) == "Grüße aus 東京, and welcome."
    assert len(tokens) > 1 and {token["agent"] for token in tokens} == {"writer"}
    [request] = server.requests
    assert "Be brief." in request.text and "Hello" in request.text and "777" in request.text
    [row] = runner.cost_report().rows
    assert (row["provider"], row["model"]) == (PROVIDERS[provider].id, MODELS[provider])
    assert (row["input_tokens"], row["cached_tokens"], row["output_tokens"]) == (1200, 200, 34)


def test_every_provider_is_sent_its_usual_key(server, provider, monkeypatch):
    monkeypatch.setenv(PROVIDERS[provider].key_variables[0], "key-of-the-test-1")
    server.will("Hi")

    one_node(server.agent(provider)).invoke()

    assert server.requests[0].key == "key-of-the-test-1"


def test_every_provider_gives_a_structured_reply(server, provider):
    server.will('{"done": true}')

    assert one_node(server.agent(provider), schema=VERDICT).invoke().state["reply"] == {"done": True}
    assert '"done"' in server.requests[0].text


@pytest.mark.parametrize(("schema", "value"), [({"type": "array"}, "[1, 2]"), ({"enum": ["yes"]}, '"yes"')])
def test_a_schema_that_is_not_an_object_goes_out_wrapped_in_one(server, schema, value):
    server.will(f'{{"value": {value}}}')

    reply = one_node(server.agent(), schema=schema).invoke().state["reply"]

    assert reply in ([1, 2], "yes")
    assert server.requests[0].body["response_format"]["json_schema"]["schema"]["type"] == "object"


def test_every_provider_runs_a_tool_loop_and_hears_it_again_next_turn(server, provider):
    both = [("add", {"a": 4000, "b": 321}), ("add", {"a": 8000, "b": 765})]
    server.will(Turn("Adding.", calls=both), "They are in.", "Bye.")
    runner = chat(server.agent(provider, tools=[add]))

    runner.invoke(says("Add these"), thread_id="t")
    messages = runner.invoke(says("Thanks"), thread_id="t").state["messages"]

    assert [(message["role"], message["content"]) for message in messages] == [
        *(("user", "Add these"), ("assistant", "Adding."), ("tool", "4321"), ("tool", "8765")),
        *(("assistant", "They are in."), ("user", "Thanks"), ("assistant", "Bye.")),
    ]
    assert [call["id"] for call in messages[1]["tool_calls"]] == [m["tool_call_id"] for m in messages[2:4]]
    assert "Add two numbers." in server.requests[0].text
    assert all("4321" in request.text and "8765" in request.text for request in server.requests[1:])


@pytest.mark.parametrize("provider", ["openai-responses", "anthropic", "gemini"])
def test_signed_reasoning_goes_back_to_the_provider_after_a_pause_but_not_into_the_state(server, provider):
    server.will(Turn(calls=[("add", {"a": 1, "b": 2})], signature="c2lnbmVk"), "Three.")
    runner = chat(server.agent(provider, tools=[{"call": add, "approval": True}]))

    runner.invoke(says("Add"), thread_id="t")
    run = runner.answer("t", "approve")

    assert "c2lnbmVk" in server.requests[1].text
    assert "c2lnbmVk" not in str(run.state)


def test_cached_tokens_are_priced_as_cached(server):
    server.will(Turn("Hi", tokens=(1_000, 400, 100)))
    runner = one_node(server.agent("anthropic"))

    runner.invoke()

    # 600 at $1, 400 at $0.10 and 100 at $5 a million.
    assert runner.cost_report().total == Decimal("0.00114")


def test_a_long_context_is_priced_at_its_tier(server):
    server.will(Turn("Hi", tokens=(100_000, 0, 0)), Turn("Hi", tokens=(400_000, 0, 0)))
    runner = one_node(server.agent(model="openai:gpt-5.4"))

    short, long = (runner.cost_report(runner.invoke().thread_id).total for _ in range(2))

    assert long > 4 * short > 0


def test_base_url_wins_over_an_address_in_the_environment(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/wrong")
    server.will("Hi")

    assert one_node(server.agent()).invoke().state["reply"] == "Hi"
    assert server.requests[0].path == "/v1/chat/completions"


@pytest.mark.parametrize(
    ("module", "settings", "command"),
    [
        ("pydantic_ai.models.google", {"provider": "gemini"}, 'pip install ".[gemini]"'),
        ("mcp", {"tools": [{"mcp": "python server.py"}]}, 'pip install ".[mcp]"'),
    ],
)
def test_a_missing_extra_gives_the_install_command(server, monkeypatch, module, settings, command):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "studio.agents.tools.mcp_servers", raising=False)

    assert command in failure(one_node(server.agent(**settings)))


def test_a_scripted_run_loads_no_provider():
    script = """
import sys
from studio import Agent, workflows
workflows.pipeline({"a": Agent(model="scripted", replies=["x"])}).compile().invoke({"task": "y"})
print([name for name in ("pydantic_ai", "openai", "anthropic", "genai_prices") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_probe_tells_whether_an_agent_works(server, tmp_path):
    server.will("OK", Turn("Let me thi", ending="length"), Refusal("model"))

    works, thinks, broken = (asyncio.run(probe(server.agent(), tmp_path)) for _ in range(3))

    assert (works.ok, thinks.ok, broken.ok) == (True, True, False)
    assert "was not found" in broken.message
