"""Programs written for LangGraph. Where they can run on both, they give what LangGraph gives."""

import functools
import operator
from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

import langgraph.graph
import langgraph.types
import pytest
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.tools import tool
from langgraph.graph import MessagesState, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from pydantic import BaseModel

from studio import END, START, Agent, Command, GraphError, RunFailed, StateGraph
from tests.sdk.states import chain, watched


def on_both(state, build, given):
    """What the program's last node reads, on LangGraph and here."""
    results = []
    for make, start, end in (
        (langgraph.graph.StateGraph, langgraph.graph.START, langgraph.graph.END),
        (functools.partial(StateGraph, typed=True), START, END),
    ):
        graph, read = make(state), []
        graph.add_node("last", lambda state, read=read: read.append(dict(state)))
        graph.add_edge("last", end)
        build(graph, start)
        graph.compile().invoke(given())
        results += read
    return results


def without_ids(messages):
    return [message.model_copy(update={"id": None}) for message in messages]


@tool
def multiply(a: int, b: int) -> int:
    """Multiply."""
    return a * b


def react(graph, start):
    calls = [{"id": f"c{n}", "name": "multiply", "args": {"a": n, "b": 7}} for n in (1, 2, 3)]
    usage = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
    replies = [AIMessage("", tool_calls=calls[:2]), AIMessage("", tool_calls=calls[2:])]
    model = FakeMessagesListChatModel(responses=[*replies, AIMessage("21", usage_metadata=usage)])

    def agent(state):
        return {"messages": [model.invoke([SystemMessage("Be exact."), *state["messages"]])]}

    def act(state):
        return {"messages": [multiply.invoke(call) for call in state["messages"][-1].tool_calls]}

    def go_on(state) -> Literal["act", "last"]:
        last = state["messages"][-1]
        return "act" if isinstance(last, AIMessage) and last.tool_calls else "last"

    graph.add_node(agent).add_node(act).add_edge(start, "agent").add_edge("act", "agent")
    graph.add_conditional_edges("agent", go_on)


class Added(TypedDict):
    messages: Annotated[Sequence[BaseMessage], operator.add]


class Bare(TypedDict):
    messages: Annotated[list, add_messages]


@pytest.mark.parametrize("state", [MessagesState, Added, Bare])
def test_a_react_loop(state):
    theirs, ours = on_both(state, react, lambda: {"messages": [HumanMessage("3 times 7?")]})
    assert len(ours["messages"]) == 7
    assert without_ids(ours["messages"]) == without_ids(theirs["messages"])


class Review(BaseModel):
    score: int
    notes: list[str]


class Essay(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    reviews: Annotated[list[Review], operator.add]


def reflection(graph, start):
    def write(state):
        drafts = sum(isinstance(message, AIMessage) for message in state["messages"])
        return {"messages": AIMessage(f"Draft {drafts + 1}")}

    def reflect(state):
        review = Review(score=len(state["messages"]), notes=[state["messages"][-1].content])
        return {"reviews": [review], "messages": [("user", f"Mend {review.notes[0]}")]}

    graph.add_node(write).add_node(reflect).add_edge(start, "write").add_edge("write", "reflect")
    graph.add_conditional_edges(
        "reflect", lambda state: state["reviews"][-1].score > 20, {True: "last", False: "write"}
    )


def test_a_reflection_loop():
    theirs, ours = on_both(Essay, reflection, lambda: {"messages": [("user", "On tides")]})
    assert len(ours["reviews"]) == 11
    assert ours["reviews"] == theirs["reviews"]
    assert without_ids(ours["messages"]) == without_ids(theirs["messages"])


def edit_in_place(state):
    state["messages"][0].content = "edited"
    return {"messages": [state["messages"][0]]}


@pytest.mark.parametrize(
    "node",
    [
        lambda state: state,
        lambda state: {"messages": [*state["messages"], AIMessage("more")]},
        lambda state: {"messages": [RemoveMessage(id=message.id) for message in state["messages"][:-2]]},
        lambda state: {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), SystemMessage("summary")]},
        lambda state: {"messages": ["text", {"role": "ai", "content": "a", "id": state["messages"][1].id}]},
        edit_in_place,
    ],
)
def test_a_conversation_is_edited_and_trimmed_by_ids(node):
    def build(graph, start):
        graph.add_node("a", node).add_edge(start, "a").add_edge("a", "last")

    theirs, ours = on_both(MessagesState, build, lambda: {"messages": [f"m{n}" for n in range(20)]})
    assert without_ids(ours["messages"]) == without_ids(theirs["messages"])


@pytest.mark.parametrize(
    ("message", "said"),
    [(RemoveMessage(id="x"), "No message has its id"), (5, "not a message"), ({"role": "usr"}, "usr")],
)
@pytest.mark.parametrize("typed", [False, True])
def test_what_is_no_message_is_refused(message, said, typed):
    with pytest.raises(RunFailed, match=said):
        watched(chain(MessagesState, lambda state: {"messages": [message]}, typed=typed))


def double(n: int):
    """Double."""
    return n * 2


def llm_graph(state, *nodes, typed):
    replies = [{"tool_calls": [{"name": "double", "arguments": {"n": 4}}]}, "Eight.", "Still eight."]
    agents = {"a": Agent(model="scripted", tools=[double], replies=replies)}
    llm = {"kind": "llm", "agent": "a", "messages": "messages"}
    return chain(state, llm, *nodes, typed=typed, agents=agents)


@pytest.mark.parametrize("state", [MessagesState, Added])
def test_llm_nodes_and_langchain_read_each_others_messages(state, store):
    read = []
    runner = llm_graph(state, lambda state: read.append(state["messages"]), typed=True).compile(store)
    runner.invoke({"messages": [HumanMessage("Twice 4?")]}, thread_id="t")
    stored = runner.invoke({"messages": [("user", "Sure?")]}, thread_id="t").state["messages"]

    kinds = [HumanMessage, AIMessage, ToolMessage, AIMessage, HumanMessage, AIMessage]
    assert [type(message) for message in read[1]] == kinds
    (call,) = read[1][1].tool_calls
    assert (call["name"], call["args"], call["id"]) == ("double", {"n": 4}, read[1][2].tool_call_id)
    assert stored[1]["tool_calls"] == [{"id": call["id"], "name": "double", "arguments": {"n": 4}}]
    assert (stored[-1]["role"], stored[-1]["content"]) == ("assistant", "Still eight.")


@pytest.mark.parametrize("first", [HumanMessage("Twice 4?"), {"role": "user", "content": "Twice 4?"}])
def test_without_typed_add_messages_keeps_langchains_fields_and_takes_more_turns(first, store):
    runner = llm_graph(Bare, typed=False).compile(store)
    runner.invoke({"messages": [first]}, thread_id="t")
    stored = runner.invoke({"messages": [("user", "Sure?")]}, thread_id="t").state["messages"]
    assert [message["type"] for message in stored] == ["human", "ai", "tool", "ai", "human", "ai"]
    assert stored[1]["tool_calls"][0]["args"] == {"n": 4}


def test_without_typed_a_langchain_message_gives_the_warning():
    graph = chain(Bare, lambda state: {"messages": [AIMessage("Hello")]}, typed=False)
    (warning,) = watched(graph)[1]
    assert "an AIMessage" in warning
    assert "typed=True" in warning
    assert watched(chain(Bare, lambda state: {"messages": [("ai", "Hello")]}, typed=False))[1] == []


@pytest.mark.parametrize("returned", [END, "__end__"])
@pytest.mark.parametrize("mapping", [None, ["a", END], {"__end__": END, "default": "a"}, {END: "__end__"}])
def test_the_end_has_two_spellings(returned, mapping):
    def route(state) -> Literal["a", "__end__"]:
        return returned

    graph = StateGraph().add_node("a", lambda state: None).add_edge("__start__", "a")
    assert graph.add_conditional_edges("a", route, mapping).compile().invoke().status == "completed"
    graph = StateGraph().add_node("a", lambda state: Command(goto=returned))
    graph.add_conditional_edges("__start__", route, mapping).add_edge(START, "a")
    assert graph.compile().invoke().status == "completed"


SENDS = [langgraph.types.Send("b", {"n": 1})]


@pytest.mark.parametrize(
    ("node", "mapping", "said"),
    [
        (lambda state: None, None, "Send .* map node"),
        (lambda state: None, {"default": "b"}, "Send .* map node"),
        (lambda state: SENDS, None, "Send .* map node"),
        (lambda state: Command(goto=SENDS), None, "Send .* map node"),
        (lambda state: langgraph.types.Command(goto="b"), None, "Import Command from studio"),
    ],
)
def test_langgraphs_own_objects_are_refused_by_name(node, mapping, said):
    graph = chain(None, node, typed=False).add_node("b", lambda state: None)
    with pytest.raises(RunFailed, match=said):
        watched(graph.add_conditional_edges("a", lambda state: SENDS, mapping))


@pytest.mark.parametrize(
    ("node", "said"),
    [
        (lambda state, config, store: None, "config or store.*database of your own"),
        (lambda state, *, writer: None, "ctx.emit"),
        (lambda state, ctx, runtime: None, "runtime"),
    ],
)
def test_parameters_that_could_never_be_given_are_refused_by_name(node, said):
    with pytest.raises(GraphError, match=said):
        StateGraph().add_node("a", node)
    with pytest.raises(GraphError, match=r"A router is fn\(state\).*config"):
        StateGraph().add_conditional_edges("a", lambda state, config: END)


@pytest.mark.parametrize(
    ("node", "said"),
    [
        (lambda state, config: config["configurable"], "LangGraph's config"),
        (lambda state, config: config.get("configurable"), "LangGraph's config"),
        (lambda state, writer: writer("half"), "ctx.emit"),
        (lambda state, runtime: runtime.context, "LangGraph's runtime"),
    ],
)
def test_a_second_parameter_that_is_used_as_langgraphs_says_what_to_use(node, said):
    with pytest.raises(RunFailed, match=said):
        watched(chain(None, node, typed=False))


def test_a_parameter_that_only_has_such_a_name_works():
    def three(state, config, store):
        return {"c": store}

    nodes = [
        lambda state, config: {"a": config.node},
        lambda state, runtime, store="mine": {"b": getattr(runtime, "context", store)},
        functools.wraps(three)(lambda state, ctx: three(state, ctx, "given")),
    ]
    assert watched(chain(None, *nodes, typed=False))[0] == {"a": "a", "b": "mine", "c": "given"}
