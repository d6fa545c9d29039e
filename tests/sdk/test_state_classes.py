"""What a state's class says holds with and without `typed`: defaults, aliases and reducers."""

import dataclasses
import enum
import itertools
import operator
import uuid
from typing import Annotated, TypedDict

import pytest
from pydantic import AliasChoices, BaseModel, Field

from studio import START, Channel, InputError, RunFailed, load
from tests.sdk.states import chain, watched

pytestmark = pytest.mark.filterwarnings("error")
either = pytest.mark.parametrize("typed", [False, True])


def nothing(state):
    return None


class Ticketed(BaseModel):
    ticket: str = Field(default_factory=lambda: uuid.uuid4().hex)
    said: str = ""


@dataclasses.dataclass
class TicketedData:
    ticket: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)
    said: str = ""


@either
@pytest.mark.parametrize("state", [Ticketed, TicketedData])
def test_each_thread_gets_its_own_default_and_keeps_it(state, typed, store):
    runner = chain(state, nothing, typed=typed).compile(store)
    first, other = (runner.invoke({}, thread_id=name).state["ticket"] for name in "tu")

    assert first != other
    assert runner.invoke({"said": "more"}, thread_id="t").state["ticket"] == first
    assert runner.invoke({"ticket": "mine"}).state["ticket"] == "mine"


def test_each_subgraph_call_gets_its_own_default():
    inner = {"fn": chain(Ticketed, nothing, typed=False), "outputs": {"all": "ticket"}}
    state, _ = watched(chain({"all": Channel(reducer="append")}, inner, inner, typed=False))
    assert len(set(state["all"])) == 2


@either
def test_a_factory_may_read_the_input(typed):
    class State(BaseModel):
        name: str
        slug: str = Field(default_factory=lambda data: data["name"].lower())

    assert watched(chain(State, nothing, typed=typed), {"name": "Ada"})[0]["slug"] == "ada"


def test_saving_warns_of_a_default_that_will_no_longer_vary(tmp_path):
    class State(BaseModel):
        number: int = Field(default_factory=itertools.count().__next__)
        tags: list[str] = Field(default_factory=lambda: ["inbox"])

    with pytest.warns(UserWarning, match='"number".*default_factory') as caught:
        path = chain(State, {"kind": "set"}, typed=False).save(tmp_path / "g.graph.yaml")
    assert len(caught) == 1
    assert load(path).compile().invoke().state == {"number": 0, "tags": ["inbox"]}


@either
def test_a_dataclass_is_a_state_an_input_and_a_result(typed):
    @dataclasses.dataclass
    class State:
        who: str
        spent: Annotated[int, operator.add] = 10

    runner = chain(State, lambda state: State(who=state.who + "!", spent=2), typed=typed).compile()
    assert runner.invoke(State("a")).state == runner.invoke({"who": "a"}).state == {"who": "a!", "spent": 12}
    with pytest.raises(InputError, match='lacks "who"'):
        runner.invoke({})


@either
def test_a_field_may_be_written_by_its_aliases(typed, store):
    class State(BaseModel):
        order_no: str = Field(alias="orderNo")
        note: str = Field("", validation_alias=AliasChoices("memo", "remark"))

    runner = chain(State, lambda state: {"remark": state["order_no"]}, typed=typed).compile(store)
    assert runner.invoke({"orderNo": "A7"}, thread_id="t").state == {"order_no": "A7", "note": "A7"}
    assert runner.invoke({"orderNo": "B8"}, thread_id="t").state["note"] == "B8"
    runner.update_state("t", {"memo": "m"})
    assert runner.get_state("t")["note"] == "m"
    with pytest.raises(InputError, match="two of its names"):
        runner.invoke({"orderNo": "A7", "order_no": "B8"})


def gather(old, new):
    old.extend(new)
    return old


def group(old, new):
    for key, item in new.items():
        old.setdefault(key, []).append(item)
    return old


@either
def test_a_reducer_may_change_its_left_side_at_any_depth(typed, store):
    class State(BaseModel):
        tags: Annotated[list[str], gather] = ["inbox"]
        groups: Annotated[dict, group] = {"k": [0]}

    graph = chain(State, lambda state: {"tags": ["a"], "groups": {"k": 1}}, typed=typed)
    graph.add_node("z", lambda state: {"tags": ["z"], "groups": {"k": 2}}).add_edge(START, "z")
    runner = graph.compile(store)

    assert runner.invoke(thread_id="t").state == {"tags": ["inbox", "a", "z"], "groups": {"k": [0, 1, 2]}}
    assert runner.history("t")[0].state == {"tags": ["inbox"], "groups": {"k": [0]}}


@either
def test_the_first_write_to_a_reduced_channel_needs_no_default(typed):
    class State(TypedDict):
        flagged: Annotated[bool, operator.or_]
        least: Annotated[int | float, min]
        wrapped: Annotated[object, lambda old, new: [*(old or ()), new]]

    nodes = [lambda state, n=n: {"flagged": n == 3, "least": n, "wrapped": n} for n in (3, 5)]
    assert watched(chain(State, *nodes, typed=typed))[0] == {"flagged": True, "least": 3, "wrapped": [3, 5]}


def test_a_reducer_that_needs_a_default_still_fails_without_one():
    state = {"log": Channel(reducer=lambda old, new: old + [new])}  # noqa: RUF005
    with pytest.raises(RunFailed, match="NoneType"):
        watched(chain(state, lambda state: {"log": "a"}, typed=False))


class Log(TypedDict):
    log: Annotated[list, operator.add]
    own: Annotated[list, gather]
    count: Annotated[int, operator.add]
    seen: bool


@either
@pytest.mark.parametrize("given", [{"log": ["x"]}, {"own": ["x"]}, {"count": 5}])
@pytest.mark.parametrize("node", [lambda state: state, lambda state: {**state, "seen": True}])
def test_returning_the_state_warns_of_what_it_doubles(node, given, typed):
    ((name, value),) = given.items()
    state, (warning,) = watched(chain(Log, node, node, typed=typed), given)
    assert state[name] == value * 4
    assert f'"{name}" what it held already' in warning


@either
@pytest.mark.parametrize("given", [{"log": ["outer"]}, {"count": 1}])
def test_a_value_that_passes_through_a_subgraph_warns_that_it_doubles(given, typed):
    inner, (name,) = chain(Log, lambda state: {"log": ["inner"], "count": 1}, typed=typed), given
    node = {"fn": inner, "inputs": {name: name}, "outputs": {name: name}}
    (warning,) = watched(chain(Log, node, typed=typed), given)[1]
    assert f'"{name}" what it held already' in warning
    assert watched(chain(Log, node, typed=typed))[1] == []


@either
def test_writing_the_same_again_is_no_cause_for_a_warning(typed):
    def tick(state):
        return {"log": ["tick"], "own": [{"a": 1}], "count": 1, "seen": True}

    assert watched(chain(Log, tick, tick, tick, typed=typed))[1] == []


class Risk(enum.Enum):
    HIGH = "high"


@pytest.mark.parametrize(("value", "stored"), [(Risk.HIGH, "high"), ([Ticketed(ticket="t")], None)])
def test_without_typed_the_first_object_that_is_flattened_gives_one_warning(value, stored):
    graph = chain(None, lambda state: {"x": value}, lambda state: {"y": value}, typed=False)
    state, (warning,) = watched(graph)

    assert state["x"] == (stored or [{"ticket": "t", "said": ""}])
    assert warning.startswith('Node "a" wrote')
    assert "typed=True" in warning
    (warning,) = watched(graph, {"z": value})[1]
    assert warning.startswith("The input wrote")
