"""The server benchmark's graphs in LangGraph. The nodes are async, which its server runs fastest."""

from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

model = ChatOpenAI(model="gpt-5.4-mini", use_responses_api=False, max_retries=0)


class State(TypedDict, total=False):
    n: int
    prompt: str
    reply: str


async def increment(state: State):
    return {"n": state["n"] + 1}


async def answer(state: State):
    return {"reply": (await model.ainvoke(state["prompt"])).text}


count = StateGraph(State).add_node(increment).add_edge(START, "increment").compile()
ask = StateGraph(State).add_sequence([increment, answer]).add_edge(START, "increment").compile()
