"""A form gives back the value that it was shown, so every graph can be made in the inspector."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nicegui import Client, ui

from studio.errors import InputError
from studio.graph.files.from_data import make
from studio.graph.files.to_data import settings_to_data
from studio.graph.model import Graph
from studio.service.workspace.gallery import list_samples
from studio.web.forms.fields import Completions, input_for, key_of
from studio.web.forms.text_formats import EXPRESSION, NUMBER, STRING, VALUE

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


@pytest.mark.parametrize("sample", list_samples(), ids=lambda sample: sample.name)
def test_every_setting_of_every_sample_passes_through_its_input_unchanged(sample):
    graph, words = sample.graph, Completions(*[tuple] * 6)
    limits = Graph(termination=graph.termination, budget=graph.budget, max_iterations=graph.max_iterations)
    with Client(ui.page("/")):
        for part in (limits, *graph.nodes.values(), *graph.agents.values(), *graph.state.values()):
            data = settings_to_data(part)
            for name in type(part).model_fields:
                if (key := key_of(type(part), name)) in data and key not in ("kind", "format"):
                    box = input_for(type(part), name, words)
                    box.show(data[key])
                    data[key] = box.read()
            assert settings_to_data(make(type(part), data)) == settings_to_data(part)
