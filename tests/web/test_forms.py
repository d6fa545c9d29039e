"""A form gives back the value that it was shown, so every graph can be made in the inspector."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nicegui import Client, ui

from studio.errors import InputError
from studio.graph.agent import Agent
from studio.graph.files.from_data import make
from studio.graph.files.to_data import settings_to_data
from studio.graph.kinds import HttpNode
from studio.graph.model import Graph
from studio.service.workspace.gallery import list_samples
from studio.web.forms.fields import Completions, input_for, key_of
from studio.web.forms.text_formats import EXPRESSION, NUMBER, PARAMETER, STRING, VALUE

SCALARS = st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
QUICK = settings(max_examples=150, derandomize=True, deadline=None)


@QUICK
@given(JSON | st.sampled_from(["true", "12", "null", "[1] is a note", '"quoted"', "{{ x }}", " "]))
def test_any_value_reads_back_as_it_was_written(value):
    assert repr(VALUE.read(VALUE.write(value))) == repr(value)


@pytest.mark.parametrize(
    ("text_format", "text", "value"),
    [
        (EXPRESSION, "steps.py:pick", {"call": "steps.py:pick"}),
        (EXPRESSION, "xs[a:b]", "xs[a:b]"),
        (EXPRESSION, '"text"', '"text"'),
        (EXPRESSION, "3", 3),
        (EXPRESSION, "", None),
        (STRING, '""', ""),
        (STRING, "12", "12"),
        (NUMBER, "0.5", 0.5),
        (PARAMETER, "1.10", "1.10"),
        (PARAMETER, "5", 5),
    ],
)
def test_spellings(text_format, text, value):
    assert (text_format.read(text), text_format.write(value)) == (value, text)


@pytest.mark.parametrize(
    ("text_format", "text"),
    [(NUMBER, "inf"), (NUMBER, "1,5"), (VALUE, "[NaN]"), (VALUE, "[1e999]"), (VALUE, "[" * 10**5)],
    ids=range(5),
)
def test_what_json_cannot_hold_is_refused_plainly(text_format, text):
    with pytest.raises(InputError):
        text_format.read(text)


def assert_passes_unchanged(*parts):
    words = Completions(*[tuple] * 6)
    with Client(ui.page("/")):
        for part in parts:
            data = settings_to_data(part)
            for name in type(part).model_fields:
                if (key := key_of(type(part), name)) in data and key not in ("kind", "format"):
                    box = input_for(type(part), name, words)
                    box.show(data[key])
                    data[key] = box.read()
            assert settings_to_data(make(type(part), data)) == settings_to_data(part)


@pytest.mark.parametrize("sample", list_samples(), ids=lambda sample: sample.name)
def test_every_setting_of_every_sample_passes_through_its_input_unchanged(sample):
    graph = sample.graph
    limits = Graph(termination=graph.termination, budget=graph.budget, max_iterations=graph.max_iterations)
    assert_passes_unchanged(limits, *graph.nodes.values(), *graph.agents.values(), *graph.state.values())


def test_the_rarer_settings_pass_through_their_inputs_unchanged():
    tools = [
        {"call": "t.py:f", "approval": {"when": "n > 1", "show": ["a"], "edit": ["n"]}, "timeout": 2.5},
        {"mcp": "http://h", "headers": {"Authorization": "Bearer {{ env.T }}"}, "approval": True},
    ]
    other = {
        "model": "ollama:m",
        "base_url": "http://h",
        "settings": {"seed": 1},
        "price": {"input": 0, "output": 1},
    }
    fields = {"q": "{{ q }}", "tag": ["a", "b"], "n": 5, "v": "1.10", "on": True, "empty": ""}
    assert_passes_unchanged(
        Agent(model="openai:m", tools=tools, fallback=["anthropic:m", other]),
        HttpNode(query=fields, form=fields, body="<a>\n{{ q }}</a>"),
    )
