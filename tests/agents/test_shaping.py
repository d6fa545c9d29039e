"""Requests that providers take, and replies as small models and local servers really give them."""

import json

import pytest
from pydantic import BaseModel

from studio import Agent
from tests.agents.graphs import chat, data_of, one_node, says
from tests.agents.loopback import Turn
from tests.agents.test_providers import VERDICT, add


@pytest.mark.parametrize("prefix", ["ollama", "vllm", "openai"])
def test_a_schema_does_not_keep_a_local_model_from_its_tools(server, prefix):
    def obeys_the_grammar(request):
        forced = "response_format" in request.body
        return '{"done": false}' if forced else Turn(calls=[("add", {"a": 1, "b": 2})])

    server.will(obeys_the_grammar, '{"done": true}')
    agent = Agent(model=f"{prefix}:qwen3", base_url=f"{server.url}/v1", tools=[add], instructions="Be brief.")

    assert one_node(agent, schema=VERDICT).invoke().state["reply"] == {"done": True}
    [system] = [each["content"] for each in server.requests[0].body["messages"] if each["role"] == "system"]
    assert "Be brief." in system and '"done"' in system


def test_claude_is_held_to_a_schema_even_with_tools(server):
    server.will('{"done": true}')

    one_node(server.agent("anthropic", tools=[add]), schema=VERDICT).invoke()

    assert "done" in server.requests[0].body["output_config"]["format"]["schema"]["properties"]


class Found(BaseModel):
    facts: dict[str, str]


def with_facts(schema):
    return {"type": "object", "properties": {"facts": schema}, "required": ["facts"]}


def objects_in(value):
    if isinstance(value, dict):
        yield from [value] if value.get("type") == "object" else []
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from objects_in(each)


def closed_and_empty(body):
    return [
        each for each in objects_in(body) if not (each.get("properties") or each.get("additionalProperties"))
    ]


@pytest.mark.parametrize(
    "schema", [{"type": "object"}, with_facts({"type": "object"}), with_facts({}), Found]
)
def test_a_reply_may_hold_a_free_object(server, provider, schema):
    server.will('{"facts": {"town": "Leeds"}}')

    reply = one_node(server.agent(provider), schema=schema).invoke().state["reply"]

    assert reply == {"facts": {"town": "Leeds"}}
    assert "object" in server.requests[0].text and not closed_and_empty(server.requests[0].body)


def test_a_tool_may_take_a_free_object(server, provider):
    def note(facts: dict, counts: dict[str, int]):
        """Note them."""

    server.will("Hi")

    one_node(server.agent(provider, tools=[note])).invoke()

    assert len(list(objects_in(server.requests[0].body))) == 3
    assert not closed_and_empty(server.requests[0].body) and '"strict": true' not in server.requests[0].text


def turns_of(request):
    return [(each["role"], json.dumps(each["content"])) for each in request.body["messages"]]


def test_an_agent_can_speak_twice_in_a_row(server):
    server.will("A draft.", "A better one.")
    runner = chat(server.agent("anthropic"))

    runner.invoke(says("Write"), thread_id="t")
    messages = runner.invoke({"messages": []}, thread_id="t").state["messages"]

    assert [role for role, _ in turns_of(server.requests[1])] == ["user", "assistant", "user"]
    assert [message["content"] for message in messages] == ["Write", "A draft.", "A better one."]


@pytest.mark.parametrize(
    ("written", "last"), [([], "user"), ([{"role": "assistant", "content": "Bl"}], "assistant")]
)
def test_only_a_reply_that_the_nodes_code_begins_is_left_to_be_continued(server, written, last):
    server.will("ue.")

    def node(state, ctx):
        ctx.agents["writer"].chat([*state["messages"], *written])

    one_node(server.agent("anthropic"), kind="function", call=node).invoke(
        {"messages": [*says("Which colour?")["messages"], {"role": "assistant", "content": "Let me see."}]}
    )

    assert turns_of(server.requests[0])[-1][0] == last


def test_vllm_can_be_asked_to_go_on_with_the_last_message(server):
    server.will("ue.")
    agent = server.agent(settings={"extra_body": {"continue_final_message": True}})

    chat(agent).invoke(
        {"messages": [*says("Which colour?")["messages"], {"role": "assistant", "content": "Bl"}]}
    )

    assert turns_of(server.requests[0])[-1] == ("assistant", '"Bl"')


@pytest.mark.parametrize("signature", [None, "c2lnbmVk"])
def test_claude_is_sent_no_blank_text(server, signature):
    def save() -> str:
        """Save it."""
        return ""

    server.will(Turn("\n\n", calls=[("save", {})], signature=signature), " ", "Yes.")
    runner = chat(server.agent("anthropic", tools=[save]))

    runner.invoke(says("Save"), thread_id="t")
    messages = runner.invoke(says(""), thread_id="t").state["messages"]

    for request in server.requests[1:]:
        blocks = [block for each in request.body["messages"] for block in each["content"]]
        [result] = [block["content"] for block in blocks if block["type"] == "tool_result"]
        assert result and all(block["text"].strip() for block in blocks + result if block["type"] == "text")
        assert all(each["content"] for each in request.body["messages"])
        assert request.body["messages"][-1]["role"] == "user"
    assert messages[2]["content"] == ""


def says_in_pieces(*pieces):
    return Turn(deltas=[{"content": each} if isinstance(each, str) else each for each in pieces])


@pytest.mark.parametrize(
    ("pieces", "reply"),
    [
        (("<think>", "Easy.", "</think>", "\n\n", "yes"), "yes"),
        (("<think>\n\n</think>\n\nyes", "\n\nno"), "yes\n\nno"),
        (("<think></think>", "\n", "\n    indented"), "    indented"),
        (({"reasoning_content": "Easy."}, "\n", "\nyes"), "yes"),
        (("\n", " no reasoning"), "\n no reasoning"),
    ],
)
def test_no_blank_lines_are_left_where_the_reasoning_was(server, pieces, reply):
    server.will(says_in_pieces(*pieces))
    events = []

    run = one_node(server.agent()).invoke(on_event=events.append)

    assert run.state["reply"] == "".join(token["text"] for token in data_of(events, "token")) == reply


@pytest.mark.parametrize("reasoning", ["It sells pills.", "It sells pills\n", "Is it `spam`? Yes. "])
def test_reasoning_with_only_a_closing_tag_is_left_out(server, reasoning):
    server.will(says_in_pieces(reasoning, "</th", "ink>", "\n\nyes"))

    assert one_node(server.agent()).invoke().state["reply"] == "yes"


@pytest.mark.parametrize(
    "text",
    [
        "Cut at `</think>`.",
        "The tag </think> ends it.",
        "```\n</think>\n```",
        'Split at "</think>".',
        '{"seen": "a</think>b"}',
        "It writes <think>this</think> first.",
    ],
)
def test_a_reply_about_the_closing_tag_stays_whole(server, text):
    server.will(text)

    assert one_node(server.agent()).invoke().state["reply"] == text


def test_a_wrapped_reply_may_be_fenced(server):
    server.will('Here:\n```json\n{"value": ["red", "blue"]}\n```')

    assert one_node(server.agent(), schema={"type": "array"}).invoke().state["reply"] == ["red", "blue"]


def piece(arguments, id=None, name=None, index=0):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


ONE, TWO = '{"a": 1, "b": 2}', '{"a": 3, "b": 4}'


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(ONE, "x", "add"), piece(TWO, "y", "add")],
        [piece("", "x", "add"), piece(ONE), piece("", "y", "add"), piece(TWO[:5]), piece(TWO[5:])],
        [piece("", "x", "add"), piece("", "y", "add"), piece(ONE, "x"), piece(TWO, "y")],
        [piece(ONE, "", "add", None), piece(TWO, "", "add", None)],
        [piece("", "x", "add", 0), piece("", "y", "add", 1), piece(ONE, index=0), piece(TWO, index=1)],
    ],
)
def test_calls_are_told_apart_whatever_their_index(server, deltas):
    server.will(Turn(deltas=deltas), "Done.")

    one_node(server.agent(tools=[add])).invoke()

    assert [each["content"] for each in server.requests[1].body["messages"] if each["role"] == "tool"] == [
        "3",
        "7",
    ]
