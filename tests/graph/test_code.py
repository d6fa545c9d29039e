import json
import operator
import subprocess
import sys
from functools import partial

import pytest

from studio.errors import GraphError
from studio.graph.files.graph_file import graph_from_data
from studio.graph.python.references import import_function, reference_to
from studio.graph.python.source import functions_in, jump_targets, with_found_jumps


def write(folder, **files):
    for name, text in files.items():
        file = folder / f"{name.replace('__', '/', 1)}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    return folder


def test_two_projects_keep_their_own_steps_and_siblings(tmp_path):
    steps = (
        "def who():\n    import settings\n    from lib.more import extra\n    return settings.NAME + extra\n"
    )
    more = "from settings import NAME\nextra = NAME.upper()"
    a, b = (write(tmp_path / n, steps=steps, settings=f"NAME = {n!r}", lib__more=more) for n in "ab")
    path = list(sys.path)

    first, second = import_function("steps.py:who", a), import_function("steps.py:who", b)

    assert (first(), second(), first()) == ("aA", "bB", "aA")
    assert sys.path == path
    assert "settings" not in sys.modules


def test_a_file_is_imported_once_until_it_or_a_sibling_is_edited(tmp_path):
    write(tmp_path, steps="from words import WORD\ndef say(): return WORD", words="WORD = 'one'")
    first = import_function("steps.py:say", tmp_path)
    assert import_function("steps:say", tmp_path) is first

    write(tmp_path, words="WORD = 'three'")

    assert import_function("steps.py:say", tmp_path)() == "three"


def test_a_file_may_be_named_like_a_standard_module(tmp_path):
    write(tmp_path, json="import json\ndef dump(): return json.dumps([])")
    assert import_function("json.py:dump", tmp_path)() == "[]"


def test_dataclasses_and_pydantic_classes_work_in_a_project_file(tmp_path):
    source = (
        "from __future__ import annotations\nfrom dataclasses import dataclass\nimport pydantic\n"
        "@dataclass\nclass Part:\n    n: int\nclass Whole(pydantic.BaseModel):\n    part: Part\n"
    )
    whole = import_function("steps.py:Whole", write(tmp_path, steps=source))
    assert whole(part={"n": "1"}).part.n == 1


@pytest.mark.parametrize(
    ("source", "ref", "complaint"),
    [
        ("def grade(): pass", "steps.py:grde", 'Did you mean "grade"?'),
        ("", "step.py:grade", 'Did you mean "steps.py"?'),
        ("", "grade", 'Write it as in "steps.py:grade"'),
        ("grade = 1", "steps.py:grade", "is not a function"),
        ("\ndef grade(:", "steps.py:grade", "steps.py:2: Python cannot read it"),
        (
            "\n\nimport no_such_thing",
            "steps.py:grade",
            "steps.py:3: Importing steps.py raised ModuleNotFound",
        ),
        ("raise SystemExit(1)", "steps.py:grade", "raised SystemExit"),
        ("", "<python>:grade", "Run that script again"),
    ],
)
def test_a_bad_reference_is_explained(tmp_path, source, ref, complaint):
    with pytest.raises(GraphError) as raised:
        import_function(ref, write(tmp_path, steps=source))
    assert complaint in str(raised.value)


def test_a_reference_leads_back_to_its_function(tmp_path):
    write(tmp_path, lib__steps="def grade(s): pass\ndef outer():\n    def inner(): pass\n    return inner")
    grade = import_function("lib/steps.py:grade", tmp_path)

    assert reference_to(grade, tmp_path) == "lib/steps.py:grade"
    assert reference_to(json.dumps, tmp_path) == "json:dumps"
    assert reference_to(operator.add, tmp_path) == "operator:add"
    for unnamed in (
        lambda s: s,
        import_function("lib/steps.py:outer", tmp_path)(),
        partial(grade),
        [].append,
    ):
        assert reference_to(unnamed, tmp_path) is None


@pytest.mark.parametrize(
    ("guard", "printed"), [("__name__ == '__main__'", "script.py:work"), ("True", "None")]
)
def test_a_scripts_function_has_a_reference_only_if_importing_it_is_safe(tmp_path, guard, printed):
    script = (
        "from pathlib import Path\nfrom studio.graph.python.references import *\ndef work(s): pass\n"
        f"if {guard}:\n    assert import_function('script.py:work', Path.cwd()) is work\n"
        "    print(reference_to(work, Path.cwd()))"
    )
    write(tmp_path, script=script)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.stdout.strip() == printed, done.stderr


ROUTER = '''
@decorated
async def route(state, ctx, extra=1):
    """Picks a way.

    More."""
    way = "c" if state else END
    if state["x"]:
        return Command(goto=["a", "b"])
    return make_command(way, {}) or studio.Command(update={}, goto=state["next"]) or Command(goto="gone")
'''


def test_functions_and_their_jumps_are_found_without_running_the_file(tmp_path):
    write(tmp_path, steps=ROUTER)
    (found,) = functions_in(tmp_path / "steps.py")
    nodes = {"r": {"kind": "function", "call": "steps.py:route"}} | {name: {"kind": "set"} for name in "abc"}
    data = {"nodes": nodes, "edges": [{"from": "r", "to": "b", "kind": "jump"}]}

    graph = with_found_jumps(graph_from_data(data, tmp_path / "g.graph.yaml"))

    assert (found.name, found.line, found.parameters) == ("route", 2, ("state", "ctx"))
    assert found.summary == "Picks a way."
    assert [(edge.target, edge.kind) for edge in graph.edges] == [
        (to, "jump") for to in ("b", "a", "c", "END")
    ]


def test_jumps_are_found_in_callables(tmp_path):
    Command = dict

    def nested(state):
        return Command(goto="a")

    left, right = (lambda s: Command(goto="l")), (lambda s: Command(goto="r"))

    found = [jump_targets(call, tmp_path) for call in (partial(nested), left, right, len)]
    assert found == [("a",), ("l",), ("r",), ()]


def test_reloading_adds_no_finder_and_older_loads_can_still_import(tmp_path):
    source = "def late():\n    import sibling\n    return sibling.WORD\n"
    first = import_function("steps.py:late", write(tmp_path, steps=source, sibling="WORD = 'here'"))
    finders = list(sys.meta_path)

    for edit in range(1, 4):
        assert import_function("steps.py:late", write(tmp_path, steps=source + "#" * edit)) is not first

    assert (sys.meta_path, first()) == (finders, "here")
