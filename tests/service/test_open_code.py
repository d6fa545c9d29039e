import asyncio

import pytest

from studio.errors import InputError
from studio.service.workspace.channel_uses import uses_of_channel
from studio.service.workspace.open_code import OpenCode
from studio.service.workspace.project import Project
from studio.service.workspace.python_files import own_python_file


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")


def write(project, **files):
    for name, text in files.items():
        project.write(name.replace("_", "."), text.encode())


def typed(code, text):
    code.mine = text
    asyncio.run(code.sync())


def test_keys_that_were_on_their_way_during_a_merge_undo_nothing(project):
    write(project, steps_py="a = 1\nb = 1\n")
    code = OpenCode(project, "steps.py")
    write(project, steps_py="a = 1\nb = 2\n")
    typed(code, "a = 12\nb = 1\n")
    typed(code, "a = 123\nb = 1\n")  # The tab has not taken the merged text.
    assert project.read("steps.py") == b"a = 123\nb = 2\n"


def test_text_that_the_file_s_encoding_cannot_hold_is_kept_until_it_can(project):
    write(project, steps_py="# coding: latin-1\n")
    code = OpenCode(project, "steps.py")
    typed(code, "# coding: latin-1\n# 数据\n")
    assert code.is_stuck and "cannot hold" in str(code.error)
    typed(code, "# coding: latin-1\n# é\n")
    assert not code.is_stuck and project.read("steps.py") == b"# coding: latin-1\n# \xe9\n"


def test_a_missing_file_is_made_only_once_it_is_typed_in(project):
    code = OpenCode(project, "new.py")
    typed(code, "")
    assert not project.resolve("new.py").exists()
    typed(code, "x = 1")
    assert project.read("new.py") == b"x = 1"


@pytest.mark.parametrize("path", ["../outside.py", ".env", "link.py", "notes.txt"])
def test_only_the_project_s_own_python_opens(project, path):
    for name in ("../outside.py", ".env", "notes.txt"):
        (project.folder / name).write_text("x = 1")
    (project.folder / "link.py").symlink_to(project.folder / "../outside.py")
    assert own_python_file(project, path) is None
    with pytest.raises(InputError):
        OpenCode(project, path)


STEPS = """\
import json

from shared import bonus

KEY = "count"


def step(state):
    words = state["text"].count("a")
    return dict(count=state[KEY] + bonus(state) + words)


def of_another_graph(state):
    return state["count"]
"""
PARENT = """\
nodes:
  direct: {kind: subgraph, graph: g.graph.yaml, outputs: {ours: count}}
  own: {kind: subgraph, graph: g.graph.yaml, outputs: {count: other}}
  inline:
    kind: subgraph
    graph:
      nodes:
        deep:
          kind: subgraph
          graph: ./g.graph.yaml
          inputs:
            count: 1
        sharing: {kind: subgraph, graph: g.graph.yaml, shares: [count]}
"""


def test_a_channel_s_uses_are_found_in_the_code_that_its_graph_reaches_and_in_its_parents(project):
    write(
        project,
        g_graph_yaml="nodes: {a: {kind: function, call: 'steps.py:step'}, b: {kind: set, router: "
        "{call: 'broken.py:pick'}}, c: {kind: function, call: '../outside.py:f'}}",
        steps_py=STEPS,
        shared_py="def bonus(state):\n    return state.count\n\n\ndef other(state):\n    state.count\n",
        broken_py="def pick(state:\n    return state['count']\n",
        main_py="run('g.graph.yaml',\n    {'count': 1})\n",
        parent_graph_yaml=PARENT,
    )
    (project.folder / "../outside.py").write_text("def f(state):\n    return state['count']\n")

    uses = uses_of_channel(project, project.read_graph("g.graph.yaml"), "count")
    assert [f"{use.path}:{use.line}" for use in uses] == [
        *("broken.py:2", "main.py:2", "parent.graph.yaml:2", "parent.graph.yaml:12"),
        *("parent.graph.yaml:13", "shared.py:2", "steps.py:5", "steps.py:10"),
    ]


def test_a_shared_channel_s_old_name_is_found_on_both_sides(project):
    sharing = "state: {%s: {}}\nnodes:\n  call:\n    kind: subgraph\n    shares: [%s]\n    graph: %s\n"
    write(
        project,
        top_graph_yaml=sharing % ("old", "old", "g.graph.yaml"),
        g_graph_yaml=sharing % ("new", "new", "part.graph.yaml"),
        part_graph_yaml="state:\n  other: {}\n  old: {}\n",
    )
    uses = uses_of_channel(project, project.read_graph("g.graph.yaml"), "old")

    assert [f"{use.path}:{use.line}" for use in uses] == ["part.graph.yaml:3", "top.graph.yaml:5"]
