"""Every setting of a graph can be made in the inspector."""

import json

from playwright.sync_api import expect

from studio.graph.files.graph_file import read_graph
from studio.graph.files.to_data import graph_to_data, settings_to_data
from studio.graph.kinds import KINDS
from tests.agents.loopback import Loopback
from tests.browser.inspector import Editor
from tests.browser.sketch import ways

NODES = {
    "llm": {
        "agent": "writer",
        "prompt": "Say {{ a }}.\nTwice.",
        "attach": ["c", "b[0]"],
        "context": "About {{ b }}",
        "into": "a",
        "messages": "chat",
        "schema": {"type": "object"},
    },
    "function": {"call": "steps.py:grade"},
    "set": {"values": {"a": "a + 1", "b": 0, "c": {"call": "steps.py:grade"}}},
    "http": {
        "url": "https://example.invalid/{{ a }}",
        "method": "POST",
        "headers": {"X-Key": "{{ env.KEY }}"},
        "query": {"q": "{{ a }}", "tag": ["x", "y"]},
        "json": {"q": "{{ a }}"},
        "form": {"page": 2},
        "body": "<a>{{ a }}</a>",
        "into": "b",
    },
    "extract": {"file": "c", "into": "a", "pages": "b"},
    "subgraph": {
        "graph": "child.graph.yaml",
        "inputs": {"x": "a * 2"},
        "outputs": {"b": "y"},
        "shares": ["c"],
    },
    "decision": {"condition": "a > 1"},
    "switch": {"value": "b"},
    "parallel": {},
    "loop": {"until": "a > 3", "times": 4, "max_passes": 9},
    "map": {"over": [1, 2], "as": "each", "locals": ["a", "b"], "concurrency": 2},
    "wait": {"for": "2d", "until": "a", "signal": "paid", "into": "b", "timeout": "1h"},
    "finish": {"reason": "All done"},
    "approval": {"message": "Go?", "show": ["a"], "edit": ["b"], "into": "c", "timeout": 1.5},
}
TESTED_BELOW = {"kind", "description", "router", "retry", "timeout", "choices"}


def spelled(value):
    return value if isinstance(value, str) else value["call"] if "call" in str(value) else json.dumps(value)


def test_every_setting_of_every_kind_can_be_filled_in(project, page):
    blank = {
        "agents": {"writer": {"model": "scripted", "replies": ["Hi"]}},
        "nodes": {kind: {"kind": kind} for kind in KINDS},
        "layout": {kind: [index % 3 * 240, index // 3 * 110] for index, kind in enumerate(KINDS)},
    }
    editor = Editor(project, page, json.dumps(blank))

    for kind, settings in NODES.items():
        keys = {field.alias or name for name, field in KINDS[kind].model_fields.items()}
        assert keys - TESTED_BELOW <= settings.keys()
        editor.inspect(kind)
        for key, value in settings.items():
            label = key.upper() if key in ("url", "json") else key.replace("_", " ").capitalize()
            if key in ("method", "agent"):
                editor.choose(label, value)
            elif key in ("values", "headers", "query", "form", "inputs", "outputs"):
                editor.add_pairs(label, {name: spelled(item) for name, item in value.items()})
            elif key in ("locals", "show", "edit", "shares", "attach"):
                editor.add_rows(label, value)
            elif key == "schema":
                editor.switch("Schema as JSON")
                editor.type(label, spelled(value))
            elif key == "graph":  # Enter closes the suggestions
                editor.enter(label, value)
            else:
                editor.type(label, spelled(value))

    wanted = {kind: {"kind": kind, **NODES[kind]} for kind in KINDS}
    editor.saved(lambda graph: graph_to_data(graph)["nodes"] == wanted)


def test_the_settings_that_nodes_share_and_a_change_of_kind(project, page):
    editor = Editor(project, page)
    editor.inspect("write")
    editor.unfold("Routing and retries")
    editor.type("Router", "'again' if score < 1 else 'done'")
    editor.switch("Retry")
    editor.type("Retry attempts", "5")
    editor.type("Timeout", "30")
    editor.switch("Wait for approval before it runs")
    editor.switch("Wait for approval after it runs")
    editor.unfold("About")
    editor.type("Description", "Drafts it")
    editor.saved(lambda graph: graph.nodes["write"].description)
    editor.choose("Kind", "function")

    expect(editor.box("Call")).to_be_visible()
    graph = editor.saved(lambda graph: graph.nodes["write"].kind == "function")
    assert settings_to_data(graph.nodes["write"]) == {
        "kind": "function",
        "description": "Drafts it",
        "router": "'again' if score < 1 else 'done'",
        "retry": {"attempts": 5},
        "timeout": 30,
    }
    assert (graph.interrupt_before, graph.interrupt_after) == ([], ["write"])


def test_an_edge_s_ends_route_and_kind(project, page):
    editor = Editor(project, page)
    page.mouse.click(*editor.on_edge("write", "good"))
    editor.expect_heading("write → good")

    editor.enter("Route", "maybe")
    expect(editor.panel).to_contain_text("Not saved")
    editor.choose("Followed", "error")
    editor.choose("To", "ask")
    editor.saved(lambda graph: "write>ask:error" in ways(graph) and "write>good" not in ways(graph))
    editor.choose("Followed", "plain")
    editor.choose("From", "good")
    editor.expect_heading("good → ask")
    editor.enter("Route", "false")
    editor.saved(lambda graph: "good>ask:false" in ways(graph))
    editor.button("Delete edge").click()
    editor.saved(lambda graph: len(graph.edges) == 5)


def test_the_graph_s_limits_interrupts_and_termination(project, page):
    editor = Editor(project, page)
    editor.type("Name", "Second review")
    editor.enter("Output", "score")
    editor.type("Max iterations", "7")
    editor.type("Budget", "0.25")
    editor.choose("Termination", "max_steps")
    editor.type("Termination steps", "20")
    editor.choose("Termination", "any")
    editor.button("Add to Termination").click()
    editor.choose("Termination 2", "text_match")
    editor.type("Termination 2 text", "DONE")
    editor.enter("Termination 2 channel", "draft")
    editor.add_rows("Wait for approval after", ["good"])

    data = graph_to_data(editor.saved(lambda graph: graph.interrupt_after == ["good"]))
    assert (data["output"], data["max_iterations"], data["budget"]) == ("score", 7, 0.25)
    assert data["termination"] == {"any": [{"max_steps": 20}, {"text_match": "DONE", "channel": "draft"}]}
    expect(page).to_have_title("Second review · Graph Studio")


def test_channels_are_added_set_and_deleted(project, page):
    project.write("steps.py", "def newest(old, new):\n    return new\n")
    editor = Editor(project, page)
    editor.tab("Channels")
    editor.enter("New channel", "score")
    expect(editor.panel).to_contain_text('The channel "score" exists already.')
    editor.enter("New channel", "notes")
    editor.choose("Type", "list")
    editor.choose("Reducer", "steps.py:newest")
    editor.type("Default", '["a"')
    expect(editor.panel).to_contain_text("This is not JSON yet")
    editor.type("Default", '["a"]')
    editor.type("Keep", "3")
    editor.switch("Required")

    graph = editor.saved(lambda graph: "notes" in graph.state and graph.state["notes"].required)
    assert settings_to_data(graph.state["notes"]) == {
        "type": "list",
        "default": ["a"],
        "reducer": {"call": "steps.py:newest"},
        "keep": 3,
        "required": True,
    }
    editor.button("Delete channel").click()
    editor.saved(lambda graph: "notes" not in graph.state)


def test_a_new_agent_is_a_labelled_stand_in_with_replies_and_tools(project, page):
    editor = Editor(project, page)
    editor.inspect("write")
    editor.button("New agent").click()
    editor.button("Edit write").click()
    editor.enter("Agent name", "critic")
    expect(editor.panel).to_contain_text("A scripted stand-in")
    editor.type("Instructions", "Be brief.")
    editor.type("Replies 1", '{"tool_calls": [{"name": "refund", "arguments": {}}]}')
    editor.add_pairs("Replies to", {"the bill.pdf": '{"total": 1}'})
    editor.add_rows("Tools", ["tools.py:look_up", "tools.py:refund"])
    editor.panel.get_by_role("switch", name="A person approves").last.click()
    editor.button("Add to Tools").click()
    editor.choose("Tools 3 source", "mcp")
    editor.type("Tools 3 server", "serve --files")
    editor.unfold("Connection and limits")
    editor.add_pairs("Settings", {"temperature": "0.2"})
    editor.switch("Price")
    editor.type("Price output", "4")

    graph = editor.saved(
        lambda graph: (agent := graph.agents.get("critic")) and agent.price and agent.price.output
    )
    assert settings_to_data(graph.agents["critic"]) == {
        "model": "scripted",
        "instructions": "Be brief.",
        "settings": {"temperature": 0.2},
        "price": {"input": 0, "output": 4},
        "tools": [
            "tools.py:look_up",
            {"call": "tools.py:refund", "approval": True},
            {"mcp": "serve --files"},
        ],
        "replies": [{"tool_calls": [{"name": "refund", "arguments": {}}]}],
        "replies_to": {"the bill.pdf": {"total": 1}},
    }


def test_a_tools_approval_rules_a_servers_headers_and_fallbacks_are_set_in_the_inspector(project, page):
    editor = Editor(project, page)
    editor.open_entry("Agents", "writer")
    editor.add_row("Tools")
    editor.choose("Tools 1 source", "mcp")
    editor.type("Tools 1 server", "http://localhost:8000/mcp")
    editor.switch("A person approves each call")
    editor.unfold("Approval rules")
    editor.type("Tools 1 approval when", "amount > 50")
    editor.add_rows("Tools 1 approval show", ["draft"])
    editor.add_rows("Tools 1 approval edit", ["amount"])
    editor.unfold("More")
    editor.add_pairs("Tools 1 headers", {"Authorization": "Bearer {{ env.TOKEN }}"})
    editor.unfold("Connection and limits")
    editor.add_rows("Fallback", ["anthropic:claude-haiku-4-5", "ollama:qwen3"])
    editor.panel.locator("summary", has_text="More").last.click()
    editor.type("Fallback 2 base_url", "http://localhost:1234")

    graph = editor.saved(lambda graph: "1234" in str(graph.agents["writer"].fallback))
    saved = settings_to_data(graph.agents["writer"])
    assert saved["fallback"] == [
        "anthropic:claude-haiku-4-5",
        {"model": "ollama:qwen3", "base_url": "http://localhost:1234"},
    ]
    assert saved["tools"] == [
        {
            "mcp": "http://localhost:8000/mcp",
            "approval": {"when": "amount > 50", "show": ["draft"], "edit": ["amount"]},
            "headers": {"Authorization": "Bearer {{ env.TOKEN }}"},
        }
    ]


def test_an_agent_says_whether_its_key_is_set_and_can_be_tried_without_showing_it(project, page):
    key = "sk-planted-0123456789abcdefghij"
    editor = Editor(project, page)
    editor.open_entry("Agents", "writer")
    editor.unfold("Connection and limits")
    with Loopback() as provider:
        provider.will("OK")
        editor.type("Base URL", f"{provider.url}/v1")
        editor.enter("Model", "openai:gpt-5.4-mini")
        editor.enter("Key variable", key)
        expect(editor.panel).to_contain_text("The key itself goes in .env")
        editor.enter("Key variable", "EDITOR_TEST_KEY")
        expect(editor.panel).to_contain_text("The key is missing. Set EDITOR_TEST_KEY")

        project.write(".env", f"EDITOR_TEST_KEY={key}\n")
        expect(editor.panel).to_contain_text("EDITOR_TEST_KEY is set in .env.")
        editor.button("Test").click()
        expect(editor.panel).to_contain_text("openai:gpt-5.4-mini answered.", timeout=90_000)

    assert [request.key for request in provider.requests] == [key]
    assert key not in page.content() + project.read(editor.name)
    assert read_graph(project.path / editor.name).agents["writer"].api_key_env == "EDITOR_TEST_KEY"
