"""A channel's schema holds for every write."""

import subprocess
import sys

import pytest
from pydantic import BaseModel, Field, RootModel, model_validator

from studio import END, START, Agent, Channel, Retry, RunFailed, StateGraph, Store
from studio.errors import InputError
from studio.graph.record_schemas import faults

LINE = {"type": "object", "properties": {"price": {"type": "number"}}, "required": ["price"]}
INVOICE = {
    "type": "object",
    "properties": {
        "date": {"type": "string", "format": "date"},
        "currency": {"enum": ["EUR", "USD"]},
        "lines": {"type": "array", "items": LINE},
    },
    "required": ["date", "currency"],
}
GOOD = {"date": "2026-11-04", "currency": "EUR"}
BAD = {"date": "31/31/26", "currency": "EUR"}
NO_DATE = "Date must be a date such as 2026-11-04"


class Sum(BaseModel):
    net: float
    gross: float = Field(alias="with tax")

    @model_validator(mode="after")
    def adds_up(self):
        if self.gross < self.net:
            raise ValueError("The tax is negative")
        return self


def chain(channels, *nodes, **settings):
    graph, last = StateGraph(channels, **settings), START
    for number, fields in enumerate(nodes):
        graph.add_node(name := f"n{number}", **fields).add_edge(last, name)
        last = name
    return graph.add_edge(last, END)


def writing(**update):
    return {"fn": lambda state: update}


@pytest.mark.parametrize(
    ("field", "value", "said"),
    [
        ({"format": "date"}, "2026-02-30", "must be a date such as 2026-11-04"),
        ({"format": "date"}, "20261104", "must be a date such as 2026-11-04"),
        ({"type": "string", "format": "date"}, 5, "must be a date such as 2026-11-04"),
        ({"format": "date-time"}, "2026-11-04", "must be a date and time such as 2026-11-04T14:30:00"),
        ({"format": "date-time"}, "2026-11-04T14:30:00", None),
        ({"format": "date-time"}, "2026-11-04T14:30:00+01:00", None),
        ({"format": "time"}, "25:00:00", "must be a time such as 14:30:00"),
        ({"format": "email"}, "ada", "must be an email address such as ada@example.com"),
        ({"format": "uri"}, "a b", "must be an address such as https://example.com/page"),
        ({"format": "uuid"}, "1", "must be a UUID such as 123e4567-e89b-12d3-a456-426614174000"),
        ({"format": "file"}, "scan.pdf", "must be a file"),
        ({"format": "colour"}, "x", None),
        ({"type": "number"}, None, "is needed"),
        ({"type": ["number", "null"]}, "1", "must be a number"),
        ({"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]}, 0, "must be at least 1"),
        (
            {"anyOf": [{"type": "integer"}, {"type": "boolean"}]},
            "",
            "must be a whole number or true or false",
        ),
        ({"enum": ["a", "b", "c"]}, "d", 'must be "a", "b" or "c"'),
        ({"maxItems": 1}, [1, 2], "must have at most 1 item"),
    ],
)
def test_a_fault_is_a_plain_sentence_about_its_field(field, value, said):
    found = faults({"properties": {"due_on": field}}, {"due_on": value})
    assert [(each.path, each.message) for each in found] == (
        [(("due_on",), f"Due on {said}.")] if said else []
    )


def test_a_person_s_values_are_refused_and_nothing_changes(tmp_path):
    graph = chain({"invoice": Channel(schema=INVOICE)}, {"kind": "approval", "edit": ["invoice"]})
    runner = graph.compile(Store(tmp_path / "runs.db"))
    with pytest.raises(
        InputError, match=r'"invoice".*Price is needed \(in lines, item 2\). Currency is needed\.'
    ):
        runner.invoke({"invoice": {"date": "2026-11-04", "lines": [{"price": 1}, {}]}}, thread_id="t")
    assert runner.get_state("t") is None
    runner.invoke({"invoice": GOOD}, thread_id="t")
    for change in (
        lambda: runner.answer("t", "approve", updates={"invoice": BAD}),
        lambda: runner.update_state("t", {"invoice": BAD}),
        lambda: runner.fork("t", 0, {"invoice": BAD}),
    ):
        with pytest.raises(InputError, match=NO_DATE):
            change()
    assert runner.get_state("t") == {"invoice": GOOD}
    assert runner.answer("t", "approve", updates={"invoice": None}).state == {"invoice": None}
    with pytest.raises(InputError, match=NO_DATE):
        runner.invoke({"invoice": BAD}, thread_id="t")


@pytest.mark.parametrize(
    ("settings", "fits", "breaks", "said"),
    [
        ({"schema": INVOICE}, GOOD, BAD, NO_DATE),
        (
            {"schema": INVOICE, "reducer": "merge", "default": GOOD},
            {"currency": "USD"},
            {"date": "x"},
            NO_DATE,
        ),
        (
            {"schema": {"items": LINE}, "reducer": "append"},
            {"price": 1},
            {},
            r"Price is needed \(in item 2\)",
        ),
        ({"schema": {"maxItems": 2}, "reducer": "extend"}, [1, 2], [3], "It must have at most 2 items"),
        ({"schema": {"maximum": 5}, "reducer": "add"}, 3, 3, "It must be at most 5"),
        ({"schema": {"maximum": 5}, "reducer": lambda old, new: new * 2}, 2, 3, "It must be at most 5"),
        ({"schema": Sum}, Sum(net=1, **{"with tax": 2}), {"net": "1", "with tax": 2}, "Net must be a number"),
        ({"schema": Sum}, {"net": 1, "with tax": 2}, {"net": 3, "with tax": 2}, "The tax is negative"),
        ({"type": "file"}, None, {"name": "a.pdf"}, "Its type is file"),
    ],
)
def test_what_a_node_s_write_makes_of_the_value_must_fit(settings, fits, breaks, said):
    with pytest.raises(RunFailed, match=f'(?s)Node "n1".*{said}'):
        chain({"it": Channel(**settings)}, writing(it=fits), writing(it=breaks)).compile().invoke()


@pytest.mark.parametrize("meet_at", ["join", END])
def test_branches_that_fit_alone_but_not_together_fail_until_the_state_is_edited(tmp_path, meet_at):
    graph = StateGraph({"tags": Channel(reducer="append", schema={"uniqueItems": True})})
    graph.add_node("join", lambda state: None).add_edge("join", END)
    for name in "ab":
        graph.add_node(name, **writing(tags="x")).add_edge(START, name).add_edge(name, meet_at)
    runner = graph.compile(Store(tmp_path / "runs.db"))
    with pytest.raises(RunFailed, match=r"Parallel branches together.*must not have the same item twice"):
        runner.invoke(thread_id="t")
    runner.update_state("t", {"tags": ["x"]})
    run = runner.invoke(thread_id="t")
    assert (run.status, run.state) == ("completed", {"tags": ["x"]})


@pytest.mark.parametrize("mapping", [{"outputs": {"invoice": "invoice"}}, {"shares": ["invoice"]}])
def test_what_a_subgraph_gives_back_must_fit(mapping):
    child = chain({"invoice": Channel()}, writing(invoice=BAD))
    with pytest.raises(RunFailed, match=NO_DATE):
        chain({"invoice": Channel(schema=INVOICE)}, {"fn": child, **mapping}).compile().invoke()


def test_a_runner_s_answer_meets_the_class_s_validators(tmp_path):
    graph = chain({"sum": Channel(schema=Sum)}, {"kind": "approval", "edit": ["sum"]})
    runner = graph.compile(Store(tmp_path / "runs.db"))
    runner.invoke(thread_id="t")
    with pytest.raises(InputError, match="The tax is negative"):
        runner.answer("t", "approve", updates={"sum": {"net": 3, "with tax": 2}})
    assert runner.get_run("t").status == "paused"


SUMS = [{"net": 3, "with tax": 2}, {"net": 1, "with tax": 2}]


@pytest.mark.parametrize(
    ("settings", "own", "replies", "value"),
    [
        ({"schema": INVOICE}, None, [BAD, GOOD], GOOD),
        ({"schema": INVOICE}, {"type": "object"}, [BAD, GOOD], GOOD),
        ({}, INVOICE, [BAD, GOOD], BAD),
        ({"schema": {"items": INVOICE}, "reducer": "append"}, None, [BAD, GOOD], [GOOD]),
        ({"schema": {"items": INVOICE}, "reducer": "extend"}, None, ["[{}]", "[]"], []),
        ({"type": "string", "schema": {"enum": ["yes", "no"]}}, None, ["maybe", "no\n"], "no"),
        ({"schema": Sum}, None, SUMS, SUMS[1]),
        ({"schema": RootModel[list[Sum]], "reducer": "append"}, None, [{"net": 1}, SUMS[1]], SUMS[1:]),
    ],
)
def test_a_model_is_asked_again_for_a_reply_that_its_channel_takes(settings, own, replies, value):
    node = {"kind": "llm", "agent": "clerk", "prompt": "Read", "into": "it", "schema": own}
    agents = {"clerk": Agent(model="scripted", replies=replies)}
    graph = chain({"it": Channel(**settings)}, node | {"retry": Retry(attempts=2, wait=0)}, agents=agents)
    assert graph.compile().invoke().state == {"it": value}


def test_a_graph_without_schemas_does_not_load_jsonschema():
    code = """
import sys
from studio import START, Channel, StateGraph
StateGraph({"n": Channel()}).add_node("a", lambda state: {"n": 1}).add_edge(START, "a").compile().invoke()
assert "jsonschema" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
