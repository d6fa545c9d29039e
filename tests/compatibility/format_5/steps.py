import os

from studio import Command


def larger(old, new):
    return max(old, new)


def size(state):
    return len(state["topic"])


def look_up(word: str):
    """Say what a word means."""
    return f"A {word} rises twice a day."


def refund(order: int):
    """Refund an order."""
    return {"refunded": order}


def flaky(state, ctx):
    if ctx.attempt == 1:
        raise ConnectionError("Try again")
    ctx.emit({"attempt": ctx.attempt})
    return {"log": "flaky"}


def broken(state):
    raise ValueError("Always")


def grow(state):
    return {"n": 1, "essay": state.essay + " And more." * 40, "best": state.n}


def name_it(state, ctx):
    # Only a recorded call gives "old" once the variable is gone.
    age = ctx.once("age", lambda: os.environ.get("FIXTURE_AGE", "new"))
    return {"title": f"{ctx.ask(f'A title for {state.subject}?')} ({age})"}


def deliver(state):
    if os.environ.get("FIXTURE_FAULT") == "fail":
        raise OSError("The printer is out of paper")
    if os.environ.get("FIXTURE_FAULT") == "crash":
        os._exit(9)
    return Command(goto="sign off", update={"log": "delivered"})


def overlay(old, new):
    return {**old, **new}


def revise(state):
    table, small = state["table"], state["table"]["small"]
    changed = {"first": True, **small, "text": small["text"].replace("b", "c"), "one": 1.0}
    del changed["gone"]
    counts = [*table["counts"][:50], 1, *table["counts"][51:]]
    return {"table": {**table, "small": changed, "counts": counts}, "merged": changed, "overlaid": changed}
