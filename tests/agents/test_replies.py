import asyncio
import sqlite3
from contextlib import closing

import pytest
from pydantic import BaseModel, Field

from studio import END, START, Agent, Channel, StateGraph, Store
from tests.agents.graphs import calls, chat, failure, one_node, says, scripted
from tests.agents.loopback import Turn


class Grade(BaseModel):
    score: int = Field(le=10)
    note: str = "none"


def last_words(messages):
    return f"<{messages[-1]['content']}>"


def test_a_pydantic_class_checks_the_reply_and_fills_its_defaults():
    assert one_node(scripted({"score": 7}), schema=Grade).invoke().state["reply"] == {
        "score": 7,
        "note": "none",
    }


def test_a_schema_can_be_a_class_in_a_file(tmp_path):
    source = "from pydantic import BaseModel\nclass Verdict(BaseModel):\n    done: bool\n"
    (tmp_path / "shapes.py").write_text(source, encoding="utf-8")

    runner = one_node(scripted({"done": True}), schema="shapes.py:Verdict", folder=tmp_path)

    assert runner.invoke().state["reply"] == {"done": True}


@pytest.mark.parametrize(
    ("reply", "schema", "words"),
    [
        ("Sure!", Grade, 'not the JSON that its schema asks for: "Sure!"'),
        ('{"score": NaN}', {"type": "object"}, "not the JSON"),
        ({"score": 11}, Grade, "score: Input should be less than or equal to 10"),
        ({"score": "high"}, Grade.model_json_schema(), "score: 'high' is not of type 'integer'"),
        ({}, {"type": "thing"}, "not valid JSON Schema"),
    ],
)
def test_an_invalid_reply_is_a_node_error_that_says_what_is_wrong(reply, schema, words):
    assert words in failure(one_node(scripted(reply), schema=schema))


def test_a_schema_never_downloads_what_it_refers_to(server):
    assert "which is not within it" in failure(
        one_node(scripted({}), schema={"$ref": f"{server.url}/schema"})
    )
    assert server.connections == 0


def test_a_function_model_gets_the_instructions_and_the_conversation():
    heard = []

    async def model(messages):
        heard.extend(messages)
        return "Hi"

    assert one_node(Agent(model=model, instructions="Be brief.")).invoke().state["reply"] == "Hi"
    assert heard == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]


def test_a_script_goes_on_through_a_thread_then_starts_over_and_each_thread_has_its_own():
    runner = chat(scripted("one", "two"))

    replies = [runner.invoke(says("Hi"), thread_id=thread).state["reply"] for thread in "aaab"]

    assert replies == ["one", "two", "one", "one"]


def test_scripted_calls_that_overlap_get_different_replies():
    channels = {"replies": Channel(default=[], reducer="append")}
    graph = StateGraph(channels, agents={"writer": scripted("a", "b", "c", settings={"delay": 0.01})})
    graph.add_node("each", kind="map", over=[1, 2, 3])
    graph.add_node("ask", kind="llm", agent="writer", prompt="{{ item }}", into="replies")
    graph.add_edge(START, "each")
    graph.add_edge("each", "ask", route="body")

    assert sorted(graph.compile().invoke().state["replies"]) == ["a", "b", "c"]


@pytest.mark.parametrize("channels", [None, {"talk": Channel(type="messages"), "reply": Channel()}])
def test_a_prompt_joins_the_conversation(channels):
    runner = one_node(Agent(model=last_words), channels=channels, messages="talk")

    run = runner.invoke({"talk": [{"role": "user", "content": "Before"}]})

    assert run.state["talk"] == [
        {"role": "user", "content": "Before"},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "<Hello>"},
    ]


def test_agents_that_share_a_conversation_hear_each_other_by_name_and_without_tool_calls(server):
    def today() -> str:
        return "Friday"

    server.will(Turn(calls=[("today", {})]), "It is late.", "Indeed.")
    agents = {"ann": server.agent(tools=[today]), "bob": server.agent()}
    graph = StateGraph({"messages": Channel(type="messages")}, agents=agents)
    for source, name in ((START, "ann"), ("ann", "bob")):
        graph.add_node(name, kind="llm", agent=name, messages="messages")
        graph.add_edge(source, name)
    graph.add_edge("bob", END)

    run = graph.compile().invoke(says("When is it?"))

    assert server.requests[-1].body["messages"] == [
        {"role": "user", "content": "When is it?"},
        {"role": "user", "content": "ann: It is late."},
    ]
    assert run.state["messages"][-1] == {"role": "assistant", "name": "bob", "content": "Indeed."}


def test_storage_grows_in_step_with_a_conversation(tmp_path):
    def stored_after(turns):
        file = tmp_path / f"{turns}.db"
        runner = chat(scripted("word " * 20), store=Store(file))
        for _ in range(turns):
            runner.invoke(says("x" * 5000), thread_id="t")
        with closing(sqlite3.connect(file)) as database:
            return sum(map(len, database.iterdump()))

    assert stored_after(30) < 3.2 * stored_after(10)


def asks_sync(state, ctx):
    return {"reply": ctx.agents["writer"].chat("Grade it", schema=Grade).data}


async def asks_async(state, ctx):
    return {"reply": (await ctx.agents["writer"].achat("Grade it", Grade)).data}


async def asks_sync_on_the_loop(state, ctx):
    return asks_sync(state, ctx)


@pytest.mark.parametrize(
    ("node", "timeout"),
    [(asks_sync, None), (asks_sync, 60), (asks_async, None), (asks_sync_on_the_loop, None)],
)
def test_a_function_node_asks_an_agent_and_is_charged_for_it(server, node, timeout):
    server.will('{"score": 3}')
    runner = one_node(server.agent(), kind="function", call=node, timeout=timeout)

    assert runner.invoke().state["reply"] == {"score": 3, "note": "none"}
    assert [(row["node"], row["calls"]) for row in runner.cost_report(by=["node"]).rows] == [("ask", 1)]


def test_an_unknown_agent_is_named_with_a_suggestion():
    runner = one_node(
        scripted("x"), kind="function", call=lambda state, ctx: ctx.agents["writter"].chat("Hi")
    )

    assert 'no agent named "writter". Did you mean "writer"?' in failure(runner)


def test_conversations_side_by_side_each_get_their_own_replies_back_after_a_pause():
    second_done = asyncio.Event()
    asked = []

    async def echo(text: str) -> str:
        return text

    async def model(messages):
        topic = messages[0]["content"]
        asked.append(topic)
        if len(messages) > 1:
            second_done.set()
            return f"about {messages[-1]['content']}"
        if topic == "first":
            await second_done.wait()
        return calls(("echo", {"text": topic}))

    async def node(state, ctx):
        replies = await asyncio.gather(*map(ctx.agents["writer"].achat, ["first", "second"]))
        ctx.ask("Go on?", ["yes"])
        return {"reply": [reply.text for reply in replies]}

    runner = one_node(Agent(model=model, tools=[echo]), kind="function", call=node)
    runner.invoke(thread_id="t")

    assert runner.answer("t", "yes").state["reply"] == ["about first", "about second"]
    assert len(asked) == 4
