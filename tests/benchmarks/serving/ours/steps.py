def increment(state):
    return {"n": state["n"] + 1}
