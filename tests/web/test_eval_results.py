"""What an eval's page reads from its file and from the store."""

import pytest

from studio import evaluate
from studio.service.studio import Studio
from studio.web.evals.compared import answer_of
from studio.web.evals.reading import NONE, Results, placed, read_file

GRAPH = """
state: {word: {type: string}, result: {type: object}}
output: result
nodes: {shout: {kind: function, call: "steps.py:shout"}}
edges: [{from: START, to: shout}]
"""
STEPS = "def shout(state):\n    return {'result': {'loud': state['word'].upper(), 'size': 1}}\n"
EVAL = """graph: g.graph.yaml
cases: rows.csv
checks: {loud: output.loud == expected}
min: {loud: 0.5}
agents: {}
variants: {other: {state: {word: {default: x}}}}
"""
PATH = "g.eval.yaml"


@pytest.fixture
def studio(tmp_path, monkeypatch):
    files = {"g.graph.yaml": GRAPH, "steps.py": STEPS, PATH: EVAL, "rows.csv": "word,expected\na,A\nb,C\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return Studio(tmp_path)


def edit(studio, name, old, new):
    file = studio.folder / name
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def shown(studio, number=None, against=None):
    return Results(studio, PATH).read(read_file(studio, PATH), number, against)


@pytest.mark.parametrize(
    ("name", "old", "new", "changed"),
    [
        (PATH, "min:", "# a comment\nmin:", []),
        ("g.graph.yaml", "kind: function", "kind: function, timeout: 5", ['the graph (node "shout")']),
        ("steps.py", "upper", "lower", ["the Python"]),
        (PATH, "== expected", "!= expected", ["the checks"]),
        (PATH, "0.5", "1", ["the minimums"]),
        ("rows.csv", "b,C", "b,B\nc,C", ["2 cases"]),
        (PATH, "other:", "another:", ['its variant "other", which is gone']),
    ],
)
def test_it_says_what_has_changed_since_an_experiment(studio, name, old, new, changed):
    evaluate(PATH, variant="other")
    edit(studio, name, old, new)

    assert shown(studio).changed == changed


def test_an_address_that_names_no_pair_falls_back_on_the_latest_and_the_one_before(studio):
    for _ in range(3):
        evaluate(PATH)

    pairs = [shown(studio, *chosen) for chosen in [(), (2,), (1, 3), (9, 9), (2, 2), (3, NONE)]]

    assert [(it.new.number, it.old and it.old.number) for it in pairs] == [
        (3, 2), (2, 1), (1, 3), (3, 2), (2, 1), (3, None)
    ]  # fmt: skip


def test_the_baseline_is_of_the_same_variant_or_else_of_none(studio):
    for variant in (None, "other", None, "other"):
        evaluate(PATH, variant=variant)

    assert [shown(studio, number).old.number for number in (2, 3, 4)] == [1, 1, 2]


def test_a_line_has_the_part_that_is_checked_and_outlasts_its_file(studio):
    evaluate(PATH)
    (studio.folder / PATH).unlink()

    found = shown(studio)

    lines = found.lines.values()
    assert [(answer_of(it.new[0], found.new.checks), it.is_failing) for it in lines] == [
        ("A", False),
        ("B", True),
    ]


def test_a_change_to_the_rows_is_noticed_and_a_fault_has_its_line(studio):
    file = read_file(studio, PATH)
    assert not file.is_stale
    edit(studio, "rows.csv", "a,A", "aa,AA")
    assert file.is_stale

    edit(studio, PATH, "== expected", "==")

    file = read_file(studio, PATH)
    assert placed(file.problems[0], PATH).startswith("Line 3: ")
    assert file.graph == "g.graph.yaml"
