"""What a model is sent of a conversation, and what the conversation keeps."""

import json

import pytest

from studio import Agent, Channel, Retry, Store
from tests.agents.graphs import calls, chat, failure, one_node, says, scripted
from tests.agents.loopback import Turn

VERDICT = {"type": "object", "properties": {"spam": {"type": "boolean"}}, "required": ["spam"]}
RULE = {"role": "system", "content": "Never quote prices."}


def user(content):
    return {"role": "user", "content": content}


def assistant(content="", *ids):
    made = [{"id": id, "name": "stock", "arguments": {"part": "cog"}} for id in ids]
    return {"role": "assistant", "content": content, **({"tool_calls": made} if made else {})}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def stock(part: str) -> str:
    return f"4 of {part}"


def listening(*replies, **settings):
    """An agent that gives these replies and then "Done.", and the conversations that it was sent."""
    heard, left = [], iter(replies)

    def model(messages):
        heard.append(messages)
        return next(left, "Done.")

    return Agent(model=model, **settings), heard


def sent(*messages):
    agent, heard = listening()
    chat(agent).invoke({"messages": list(messages)})
    return heard[0]


def outline(messages):
    return [(each["role"], each.get("tool_call_id") or each["content"]) for each in messages]


def test_context_reaches_each_call_of_its_node_and_never_the_conversation(server, provider):
    server.will(Turn(calls=[("stock", {"part": "cog"})]), "Four.", "Yes.")
    channels = {"messages": Channel(type="messages"), "hits": Channel(), "reply": Channel()}
    agent = server.agent(provider, instructions="Be brief.", tools=[stock])
    runner = one_node(
        agent, channels=channels, messages="messages", prompt=None, context="Sources: {{ hits }}"
    )

    runner.invoke({**says("Cogs?"), "hits": "first passage"}, thread_id="t")
    run = runner.invoke({**says("Sure?"), "hits": "second passage"}, thread_id="t")

    counts = [
        (each.text.count("first passage"), each.text.count("second passage")) for each in server.requests
    ]
    assert counts == [(1, 0), (1, 0), (0, 1)]
    assert all(r"Be brief.\n\nSources: " in each.text for each in server.requests)
    assert "passage" not in json.dumps(run.state["messages"])


@pytest.mark.parametrize(
    "reply",
    [
        'Sure, this is my verdict:\n```json\n{"spam": true}\n```',
        '```\n{"spam": true}\n```\nI hope that helps!',
        'My verdict: {"spam": true}',
        'Here it is.\n\n{\n  "spam": true\n}\n\nAsk me for more.',
    ],
)
def test_json_is_found_among_sentences(reply):
    assert one_node(scripted(reply), schema=VERDICT).invoke().state["reply"] == {"spam": True}


@pytest.mark.parametrize(
    "reply",
    [
        'Either\n```json\n{"spam": true}\n```\nor\n```json\n{"spam": false}\n```',
        '{"spam": true}\n{"spam": false}',
        'I will not say {"spam": true} about this.',
        '{"verdict": {"spam": true}',
    ],
)
def test_a_reply_with_no_single_value_is_not_guessed_at(reply):
    message = failure(one_node(scripted(reply), schema=VERDICT))
    assert "not the JSON" in message and message.endswith("or connect a model.")


def test_a_fence_within_a_value_is_part_of_it():
    reply = {"code": "```json\n[1]\n```"}
    assert one_node(scripted(reply), schema={"type": "object"}).invoke().state["reply"] == reply


def test_a_retry_shows_the_model_its_last_mistake_and_the_conversation_keeps_none():
    agent, heard = listening("Spam, I think.", {"spam": "yes"}, {"spam": True})

    run = chat(agent, schema=VERDICT, retry=Retry(attempts=3, wait=0)).invoke(says("Pills!"))

    assert [len(messages) for messages in heard] == [1, 3, 3]
    assert heard[1][1] == assistant("Spam, I think.") and "not the JSON" in heard[1][2]["content"]
    assert heard[2][1] == assistant('{"spam": "yes"}')
    assert "spam: 'yes' is not of type 'boolean'" in heard[2][2]["content"]
    assert run.state["messages"] == [user("Pills!"), assistant('{"spam": true}')]


def test_the_mistake_is_still_shown_after_a_pause_and_only_to_the_conversation_that_made_it(tmp_path):
    agent, heard = listening("Fine.", "Spam.", "Fine.", {"spam": True})

    def node(state, ctx):
        if ctx.attempt > 1:
            ctx.ask("Again?", ["yes"])
        ctx.agents["writer"].chat("How are you?")
        return {"reply": ctx.agents["writer"].chat("Pills!", VERDICT).data}

    def runner():
        retry = Retry(attempts=2, wait=0)
        return one_node(agent, store=Store(tmp_path / "runs.db"), kind="function", call=node, retry=retry)

    runner().invoke(thread_id="t")

    assert runner().answer("t", "yes").state["reply"] == {"spam": True}
    assert [len(messages) for messages in heard] == [1, 1, 1, 3]


def test_calls_that_share_an_id_get_their_own_and_keep_their_results_on_the_next_turn():
    def round_of(*parts):
        return {
            "tool_calls": [{"id": "same", "name": "stock", "arguments": {"part": part}} for part in parts]
        }

    agent, heard = listening(round_of("bolt", "nut"), round_of("cog"), tools=[stock])
    runner = chat(agent)
    runner.invoke(says("What is left?"), thread_id="t")
    runner.invoke(says("Thanks."), thread_id="t")

    for messages in heard[2:]:
        parts = {call["id"]: call["arguments"]["part"] for m in messages for call in m.get("tool_calls", ())}
        results = [(parts[m["tool_call_id"]], m["content"]) for m in messages if m["role"] == "tool"]
        assert results == [("bolt", "4 of bolt"), ("nut", "4 of nut"), ("cog", "4 of cog")]


def test_stored_calls_that_share_an_id_are_paired_with_their_results_in_order():
    messages = sent(user("?"), assistant("", "a", "a"), result("a", "one"), result("a", "two"), user("!"))

    ids = [call["id"] for call in messages[1]["tool_calls"]]
    assert len(set(ids)) == 2
    assert [(m["tool_call_id"], m["content"]) for m in messages[2:4]] == [(ids[0], "one"), (ids[1], "two")]


def test_each_call_is_followed_by_exactly_one_result():
    messages = sent(
        user("?"),
        result("lost", "0"),
        assistant("", "a", "b"),
        user("Hurry"),
        result("b", "4"),
        result("b", "5"),
    )

    assert outline(messages) == [
        ("user", "?"),
        ("assistant", ""),
        ("tool", "a"),
        ("tool", "b"),
        ("user", "Hurry"),
    ]
    assert "no result" in messages[2]["content"] and messages[3]["content"] == "4"


def test_other_libraries_roles_and_text_parts_are_understood():
    parts = [{"type": "text", "text": "Is it"}, {"type": "input_text", "text": "open?"}]
    thought = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}]
    stored = [{"role": "developer", "content": "Be brief."}, {"role": "human", "content": parts}]

    assert outline(sent(*stored, {"role": "ai", "content": thought})) == [
        ("system", "Be brief."),
        ("user", "Is it\n\nopen?"),
        ("assistant", "Yes."),
    ]


@pytest.mark.parametrize("data", [[1, 2], [{"type": "file", "name": "a.txt"}], [{"type": "text"}], {"a": 1}])
def test_content_that_is_data_is_sent_as_json(data):
    assert json.loads(sent(user(data))[0]["content"]) == data


@pytest.mark.parametrize("keep", range(1, 8))
def test_a_trimmed_conversation_keeps_its_rules_and_starts_with_the_user(keep):
    ask = calls(("stock", {"part": "bolt"}), ("stock", {"part": "nut"}))
    agent, heard = listening("Hello.", ask, ask, "Four.", "Yes.", ask, tools=[stock])
    runner = chat(agent, keep=keep)

    for number in range(6):
        turn = [RULE, user("Hi")] if number == 0 else [user(f"Turn {number}")]
        kept = runner.invoke({"messages": turn}, thread_id="t").state["messages"]
        assert kept[0] == RULE and kept[1]["role"] == "user"
        assert turn[-1] in kept and kept[-1]["role"] == "assistant"
        assert len(kept) <= 1 + max(keep, 2)

    assert all(messages[0] == RULE and messages[1]["role"] == "user" for messages in heard)
    assert "no result" not in json.dumps(heard)
    assert runner.history("t")[-1].state["messages"] == kept
