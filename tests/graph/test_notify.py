"""`notify` in a graph's file."""

import pytest
import yaml

from studio.graph.checks.validation import validate
from studio.graph.files.graph_file import graph_from_data, parse_graph

FLOW = "nodes: {a: {kind: set}}\nedges: [{from: START, to: a}, {from: a, to: END}]\n"


def test_a_bare_on_is_read_also_from_the_data_of_another_yaml_library():
    text = "notify: [{on: failed, url: x}]"

    assert parse_graph(text, None)[0].notify[0].on == ["failed"]
    assert graph_from_data(yaml.safe_load(text)).notify[0].on == ["failed"]


@pytest.mark.parametrize(
    ("lines", "severity", "line", "words"),
    [
        (["url: https://a.test"], "error", 5, 'It needs "on"'),
        (["on: pause"], "error", 5, 'It needs a "url"'),
        (["on: pause", "url: SLACK_URL"], "error", 6, "must start with http"),
        (["on: pause", "url: https://a.test", "json: {text: '{{ mesage }}'}"], "error", 7, 'mean "message"'),
        (["on: pause", "url: https://a.test", "headers: {A: '{{ link'}"], "error", 7, "not a valid template"),
        (["on: pause", "url: https://hooks.slack.com/services/T/B/x"], "warning", 6, "is a secret"),
        (["on: pause", "url: 'https://a.test/{{ thread_id }}'"], "warning", 6, "urlencode"),
    ],
)
def test_a_faulty_entry_is_reported_with_its_line(lines, severity, line, words):
    sound = "notify:\n  - {on: [failed], url: '{{ env.URL }}'}\n"
    graph, _ = parse_graph(FLOW + sound + "  - " + "\n    ".join(lines), None)

    (problem,) = [each for each in validate(graph) if "notify" in each.message]

    assert (problem.severity, problem.line) == (severity, line)
    assert problem.message.startswith("notify entry 2: ") and words in problem.message
