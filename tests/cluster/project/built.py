import os

from studio import START, StateGraph

graph = StateGraph(output="pid")
graph.add_node("where", lambda state: {"pid": os.getpid()})
graph.add_edge(START, "where")
