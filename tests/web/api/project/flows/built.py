from studio import START, StateGraph

graph = StateGraph()
graph.add_node("double", lambda state: {"n": state["n"] * 2})
graph.add_edge(START, "double")
