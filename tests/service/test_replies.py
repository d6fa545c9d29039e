"""What a graph's reply is, and what may be shown of it while the graph runs."""

import pytest
import yaml

from studio import Store, load
from studio.errors import InputError
from studio.graph.files.graph_file import read_graph
from studio.runtime.reading import ThreadReader
from studio.service.replies.conversation import user_message
from studio.service.replies.intake import Intake
from studio.service.replies.reading import TurnReader
from studio.service.replies.turn import NO_REPLY
from studio.store.database import Database

LONG = "A long reply. " * 20
LOOKS_UP = {"content": "Let me look.", "tool_calls": [{"name": "look", "arguments": {}}]}
AGENTS = {
    "inner": {"model": "scripted", "replies": ["Inner talk."]},
    "outer": {"model": "scripted", "replies": ["The reply."]},
    "handy": {"model": "scripted", "replies": [LOOKS_UP, LONG], "tools": ["steps.py:look"]},
}
INNER, OUTER, HANDY = ({"kind": "llm", "agent": name, "messages": "messages"} for name in AGENTS)
APPROVAL = {"kind": "approval"}


class Chat:
    """A graph whose edges are written as "from to route", and one thread of it."""

    def __init__(self, folder, nodes, edges, state=None, **more):
        self.db, file = str(folder / "studio.db"), folder / "a.graph.yaml"
        (folder / "steps.py").write_text("def look():\n    return 'found'\n")
        edges = [dict(zip(("from", "to", "route"), each.split(), strict=False)) for each in edges.split(",")]
        state = {"messages": {"type": "messages", "default": []}} | (state or {})
        file.write_text(
            yaml.safe_dump({"state": state, "agents": AGENTS, "nodes": nodes, "edges": edges} | more)
        )
        self.runner = load(file).compile(Store(self.db))

    def say(self, text):
        self.runner.invoke({"messages": [user_message(text)]}, thread_id="t")
        return self

    def read(self):
        """Each text that a reader is shown before a turn completes, and the turns."""
        threads = ThreadReader(Database(self.db))
        reader, shown = TurnReader(threads, "t", 0), set()
        for record in threads.records("t"):
            reader.read([record])
            shown |= {turn.text for turn in reader.turns(None) if turn.status == "running"}
        return shown - {""}, reader.turns(threads.summary("t"))


@pytest.mark.parametrize(
    ("nodes", "edges", "reply"),
    [
        ({"a": OUTER}, "START a, a END", "The reply."),
        ({"a": HANDY}, "START a", LONG),
        ({"a": INNER, "b": OUTER}, "START a, a b", "The reply."),
        (
            {"r": {"kind": "switch", "value": "'b'"}, "a": INNER, "b": OUTER},
            "START r, r a a, r b b",
            "The reply.",
        ),
        ({"a": INNER, "b": INNER, "c": OUTER}, "START a, START b, a c, b c", "The reply."),
    ],
    ids=["plain", "tools", "chain", "router", "join"],
)
def test_the_last_word_is_shown_as_it_comes_and_nothing_else(tmp_path, nodes, edges, reply):
    shown, (turn,) = Chat(tmp_path, nodes, edges).say("Hi").read()
    assert shown and all(map(reply.startswith, shown)) and (turn.said, turn.text) == ("Hi", reply)


@pytest.mark.parametrize(
    ("nodes", "edges", "more"),
    [
        ({"a": INNER, "b": OUTER}, "START a, START b", {}),
        ({"l": {"kind": "loop", "times": "2"}, "a": OUTER}, "START l, l a body", {}),
        ({"a": OUTER | {"retry": {}}}, "START a", {}),
        ({"a": OUTER}, "START a", {"interrupt_after": ["a"]}),
        ({"a": OUTER, "b": APPROVAL}, "START a, a b", {}),
    ],
    ids=["parallel", "loop", "retry", "interrupt", "approval"],
)
def test_what_may_not_be_the_reply_is_not_shown(tmp_path, nodes, edges, more):
    shown, (turn,) = Chat(tmp_path, nodes, edges, **more).say("Hi").read()
    assert not shown and turn.text == ("The reply." if turn.status == "completed" else "")


@pytest.mark.parametrize("output", [None, "result"])
def test_a_turn_never_gets_an_earlier_turns_reply(tmp_path, output):
    nodes = {
        "r": {"kind": "decision", "condition": "messages[-1].content == 'Hi'"},
        "a": OUTER | {"into": "result"},
    }
    state = {"messages": {"type": "messages", "keep": 3}, "result": {"type": "string"}}
    _, turns = (
        Chat(tmp_path, nodes, "START r, r a true", state, output=output).say("Hi").say("Bye").say("Hi").read()
    )

    assert [turn.text or turn.notice for turn in turns] == ["The reply.", NO_REPLY, "The reply."]
    assert [turn.usage.output_tokens for turn in turns] == [3, 0, 3]


@pytest.mark.parametrize("output", [None, "result"])
def test_a_rejected_draft_is_no_reply(tmp_path, output):
    nodes = {"a": OUTER | {"into": "result"}, "b": APPROVAL | {"show": ["result"]}}
    chat = Chat(tmp_path, nodes, "START a, a b, b END reject", {"result": {"type": "string"}}, output=output)
    chat.say("Hi").runner.answer("t", "reject")

    _, (turn,) = chat.read()
    assert (turn.status, turn.text) == ("completed", "")


def test_a_message_goes_to_the_conversation_or_the_one_obvious_channel(request):
    def intake(name):
        found = Intake.of(read_graph(request.config.rootpath / "samples" / name / f"{name}.graph.yaml"))
        return found.conversation or found.text or found.files

    samples = ("ask_documents", "debate", "command_router", "invoices")
    assert list(map(intake, samples)) == ["messages", "task", "query", "scan"]
    with pytest.raises(InputError, match="no clear place"):
        intake("text_report")
