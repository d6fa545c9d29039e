from typing import Annotated, TypedDict

from langgraph.graph.message import add_messages

from studio import START, StateGraph


class State(TypedDict):
    messages: Annotated[list, add_messages]


def count(state):
    return {"messages": [("assistant", f"I see {len(state['messages'])}.")]}


graph = StateGraph(State)
graph.add_node("count", count).add_edge(START, "count")
