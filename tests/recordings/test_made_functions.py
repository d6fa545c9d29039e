"""Recordings of functions that their names alone do not describe."""

from tests.cli.conftest import folder, studio  # noqa: F401

GRAPH = """
from functools import partial

from studio import END, START, Agent, StateGraph


def say(messages, word):
    return word


def saying(word):
    asked = []

    def model(messages):
        asked.append(messages)
        return word

    return model


class Sayer:
    def __init__(self, word):
        self.options, self.calls, self.api_key = {"word": word}, id(self), str(id(self))

    def __call__(self, messages):
        self.calls += 1
        return self.options["word"]


def helper():
    return "old f"


models = {
    "a": partial(say, word="old a"),
    "b": saying("old b"),
    "c": saying("old c"),
    "d": Sayer("old d"),
    "e": lambda messages: "old e", "f": lambda messages: helper(),
}
models |= {name: lambda messages, name=name: f"old {name}" for name in "gh"}
graph = StateGraph(agents={name: Agent(model=model) for name, model in models.items()})
for name in models:
    graph.add_node(f"ask_{name}", kind="llm", agent=name, prompt="Hello", into=name)
    graph.add_edge(START, f"ask_{name}")
    graph.add_edge(f"ask_{name}", END)
"""


def test_a_model_is_asked_again_once_it_is_made_with_something_else(studio, folder):  # noqa: F811
    def run(age, *options):
        (folder / "g.py").write_text(GRAPH.replace("old", age))
        checks = "".join(f"  {name}: output.{name} == '{age} {name}'\n" for name in "abcdefgh")
        (folder / "g.eval.yaml").write_text(f"graph: g.py:graph\ncases: [{{name: x}}]\nchecks:\n{checks}")
        return studio("eval", "g.eval.yaml", *options)

    assert [run("old").code, run("newer").code, run("old", "--offline").code] == [0, 0, 0]
