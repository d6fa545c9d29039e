"""Any run becomes a case, which then passes in a copy of the project with no provider."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from studio import RunFailed, Store, evaluate, load
from studio.errors import Conflict, InputError
from studio.service.evals.adding import Adding
from studio.service.evals.files.reading import problems_of, read_eval
from studio.service.workspace.project import Project
from studio.store.database import Database
from tests.agents.dialects import Turn
from tests.agents.loopback import Loopback
from tests.cli.commands import real
from tests.service.evals.files.eval_files import write

KEY = "sk-test-0123456789abcdef"
FILE = "g.eval.yaml"
SORTING = """
    state: {ticket: {type: string}, words: {type: integer}, result: {type: object}}
    output: result
    nodes:
      count: {kind: set, values: {words: len(ticket.split())}}
      sort: {kind: set, values: {result: "{'label': ticket.split()[0], 'words': words}"}}
    edges: [{from: START, to: count}, {from: count, to: sort}]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (project := tmp_path.resolve() / "project").mkdir()
    monkeypatch.chdir(project)
    for name in ("STUDIO_DB", "STUDIO_TEMPORAL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return project


@pytest.fixture
def runner(folder):
    with Store(folder / ".studio/studio.db") as store:
        yield lambda text: load(write("g.graph.yaml", text)).compile(checkpointer=store)


def adding(thread_id="t"):
    return Adding(Project(Path.cwd()), Database(None, Path.cwd()), thread_id)


def passes():
    return evaluate(FILE).passed


def only_case():
    (case,) = read_eval(FILE).cases
    return case


def test_a_run_with_a_pause_and_a_file_passes_offline_in_a_copy(runner, folder, monkeypatch):
    write(".env", f"CLERK_KEY={KEY}\n")
    write("../letter.txt", "Dear all")
    with Loopback() as provider:
        provider.will("A draft", "A better draft", f"Sent with {KEY}")
        graph = runner(f"""
            state: {{letter: {{type: file}}, draft: {{}}, verdict: {{default: {{comment: ""}}}}, sent: {{}}}}
            output: sent
            agents:
              clerk: {{model: "openai:gpt-5.4-mini", base_url: "{provider.url}/v1", api_key_env: CLERK_KEY}}
            nodes:
              write:
                {{kind: llm, agent: clerk, prompt: "{{{{ verdict.comment }}}}?", attach: [letter],
                 into: draft}}
              review: {{kind: approval, edit: [draft], into: verdict}}
              send: {{kind: llm, agent: clerk, prompt: "Send {{{{ draft }}}}", into: sent}}
            edges:
              - {{from: START, to: write}}
              - {{from: write, to: review}}
              - {{from: review, to: write, route: reject}}
              - {{from: review, to: send, route: approve}}
        """)
        graph.invoke({"letter": Path("../letter.txt")}, thread_id="t")
        with pytest.raises(Conflict, match="has not ended"):
            adding()
        graph.answer("t", "reject", comment="Shorter")
        graph.answer("t", "approve", updates={"draft": "Mine"})

    def files():
        return {path: path.read_bytes() for path in folder.glob("g.eval*/**/*.txt")} | {
            path: path.read_bytes() for path in folder.glob("g.eval.*l")
        }

    first, written = adding().add(), files()
    second = adding().add()
    assert (first.is_new, second.is_new, first.notes, files()) == (True, False, [], written)
    assert len(written) == 3 and not any(KEY.encode() in content for content in written.values())
    assert only_case().answers == {
        "review": [
            {"choice": "reject", "comment": "Shorter"},
            {"choice": "approve", "updates": {"draft": "Mine"}},
        ]
    }
    assert problems_of(FILE) == []

    copy = shutil.copytree(folder, folder.parent / "copy", ignore=shutil.ignore_patterns(".studio", ".env"))
    monkeypatch.chdir(copy)
    done = real("eval", FILE, "--offline", "--json")
    assert (done.code, done.json["checks"]) == (0, {"expected": 1}), done
    assert done.json["cases"][0]["output"] == "Sent with [CLERK_KEY]"
    write("g.graph.yaml", Path("g.graph.yaml").read_text().replace("Send ", "Post "))
    assert real("eval", FILE, "--offline").code == 1


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("output == expected", {"label": "bug", "words": 2}),
        ("output.label == expected", "bug"),
        ("expected.lower() == output.label.lower()", "bug"),
        ("abs(state.words - expected) < 1", 2),
        ("output.label in expected", ["bug"]),
        (
            "output.label == expected.kind and expected.size.most >= output.words",
            {"kind": "bug", "size": {"most": 2}},
        ),
        ("output.words < 5", {"label": "bug", "words": 2}),
    ],
)
def test_expected_has_the_shape_that_the_checks_read(runner, check, expected):
    runner(SORTING).invoke({"ticket": "bug here"}, thread_id="t")
    write(FILE, f"graph: g.graph.yaml\nchecks:\n  it: {check}\nmin: {{it: 1}}\n")
    run = adding()
    added = run.add()
    assert (only_case().expected, added.failing) == (expected, [])
    assert passes()
    wrong = {"kind": "x", "size": {"most": 1}} if "kind" in check else 9 if expected == 2 else "x"
    assert run.correct(added, wrong).failing
    assert not passes()
    assert adding().add().expected == wrong  # another click leaves the correction alone
    with pytest.raises(Conflict, match="changed meanwhile"):
        run.correct(added, "y")


def test_a_failed_run_is_added_once_it_is_said_what_was_expected(runner):
    with pytest.raises(RunFailed):
        runner(SORTING).invoke({"ticket": ""}, thread_id="t")
    run = adding()
    asked = run.add()
    assert (asked.name, asked.notes, Path(FILE).exists()) == (None, ["The run failed."], False)
    with pytest.raises(InputError, match="Say what is expected"):
        run.correct(asked, None)
    assert run.correct(asked, {"label": "none"}).is_new
    with pytest.raises(Conflict, match="changed meanwhile"):
        adding().correct(asked, {"label": "from another tab"})
    assert (only_case().input, only_case().expected, passes()) == ({"ticket": ""}, {"label": "none"}, False)


def test_a_run_that_is_added_from_many_tabs_at_once_is_one_case(runner):
    runner(SORTING).invoke({"ticket": "bug here"}, thread_id="t")
    with ThreadPoolExecutor() as pool:
        added = list(pool.map(lambda run: run.add(), [adding() for _ in range(4)]))
    assert (sum(each.is_new for each in added), only_case().name) == (1, "bug here")
    assert [file.name for file in Path().glob("*.eval.yaml")] == [FILE]


@pytest.mark.parametrize(("takes", "checks"), [("case", ["it"]), ("output, limit=3", ["it", "expected"])])
def test_a_check_is_added_only_if_no_function_can_read_expected(runner, takes, checks):
    runner(SORTING).invoke({"ticket": "bug here"}, thread_id="t")
    write("checks.py", f"def it({takes}): return True")
    write(FILE, "graph: g.graph.yaml\nchecks: {it: {call: 'checks.py:it'}}\n")
    adding().add()
    assert list(read_eval(FILE).checks) == checks


def test_a_run_with_tool_calls_passes_offline_and_runs_no_tool(runner, folder, monkeypatch):
    write(".env", f"CLERK_KEY={KEY}\n")
    write("tools.py", "def look(word: str):\n    open('looked', 'a').close()\n    return word.upper()\n")
    with Loopback() as provider:
        provider.will(Turn(calls=[("look", {"word": "a"}), ("look", {"word": "b"})]), "A and B")
        runner(f"""
            output: said
            agents:
              clerk:
                {{model: "openai:gpt-5.4-mini", base_url: "{provider.url}/v1", api_key_env: CLERK_KEY,
                 tools: ["tools.py:look"]}}
            nodes: {{ask: {{kind: llm, agent: clerk, prompt: "Look up {{{{ words }}}}", into: said}}}}
            edges: [{{from: START, to: ask}}]
        """).invoke({"words": "a b"}, thread_id="t")
    adding().add()
    left_out = shutil.ignore_patterns(".studio", ".env", "looked")
    monkeypatch.chdir(shutil.copytree(folder, folder.parent / "copy", ignore=left_out))
    done = real("eval", FILE, "--offline")
    assert (done.code, Path("looked").exists()) == (0, False), done
    write("g.graph.yaml", Path("g.graph.yaml").read_text().replace("Look up", "Find"))
    done = real("eval", FILE, "--offline")
    assert done.code == 1 and "- Look up a b" in done.out and "+ Find a b" in done.out, done


def test_an_edit_counts_as_input_only_before_anything_has_run(runner):
    graph = runner(SORTING)
    graph.invoke({"ticket": "bug here"}, thread_id="t")
    early, late = graph.fork("t", 0, {"ticket": "idea"}), graph.fork("t", 1, {"words": 9})
    for fork in (early, late):
        graph.invoke(thread_id=fork)
    asked = adding(late).add()
    assert asked.name is None and "edited" in asked.notes[0]
    assert adding(early).add().name == "idea"
    assert only_case().expected == {"label": "idea", "words": 1} and passes()


def test_answers_within_maps_and_from_before_a_fork(runner):
    graph = runner("""
        state: {items: {type: list}, kept: {type: list, default: [], reducer: append}}
        interrupt_before: [each]
        nodes:
          each: {kind: map, over: items, as: item}
          ask: {kind: approval, message: "{{ item }}"}
          keep: {kind: set, values: {kept: item}}
          drop: {kind: set}
          done: {kind: set}
        edges:
          - {from: START, to: each}
          - {from: each, to: ask, route: body}
          - {from: ask, to: keep, route: approve}
          - {from: ask, to: drop, route: reject}
          - {from: keep, to: each}
          - {from: drop, to: each}
          - {from: each, to: done}
    """)
    graph.invoke({"items": ["a", "b"]}, thread_id="t")
    for pause in graph.answer("t", "approve", updates={"items": ["a", "c"]}).pending:
        graph.answer("t", "approve" if pause.message == "c" else "reject", pause=pause.id)
    fork = graph.fork("t", len(graph.history("t")) - 2)
    graph.invoke(thread_id=fork)
    assert adding(fork).add().notes == []
    assert only_case().answers == {
        "each": {"choice": "approve", "updates": {"items": ["a", "c"]}},
        "each/0/ask": "reject",
        "each/1/ask": "approve",
    }
    assert only_case().expected["kept"] == ["c"] and passes()
    Path(FILE).unlink()
    graph._threads().delete("t")
    assert "forked from" in adding(fork).add().notes[0]


@pytest.mark.parametrize("output", ["output: messages", ""])
def test_the_last_turn_of_a_chat_starts_from_the_turns_before_it(runner, output):
    with Loopback() as provider:
        provider.will("Hello", "Paris")
        graph = runner(f"""
            state: {{messages: {{type: messages}}}}
            {output}
            agents: {{bot: {{model: "ollama:llama3.2", base_url: "{provider.url}"}}}}
            nodes: {{reply: {{kind: llm, agent: bot, messages: messages}}}}
            edges: [{{from: START, to: reply}}]
        """)
        for text in ("Hi", "The capital of France?"):
            graph.invoke({"messages": [{"role": "user", "content": text}]}, thread_id="t")
    added = adding().add()
    assert "last turn" in added.notes[0] and added.name.startswith("The capital of France? #")
    assert (len(only_case().input["messages"]), only_case().expected) == (3, "Paris")
    assert real("eval", FILE, "--offline").code == 0


def test_a_later_turn_with_a_stand_in_passes_offline(runner):
    graph = runner("""
        state: {messages: {type: messages}}
        agents: {bot: {model: scripted, replies: [Hello, Paris]}}
        nodes: {reply: {kind: llm, agent: bot, messages: messages}}
        edges: [{from: START, to: reply}]
    """)
    for text in ("Hi", "The capital of France?"):
        graph.invoke({"messages": [{"role": "user", "content": text}]}, thread_id="t")
    assert adding().add().expected == "Paris"
    assert evaluate(FILE, offline=True).passed


def test_no_secret_is_saved_with_an_input_or_in_its_file(runner):
    write(".env", f"OTHER_TOKEN={KEY}x\n")
    graph = runner(
        "{output: said, nodes: {a: {kind: set, values: {said: text}}}, edges: [{from: START, to: a}]}"
    )
    graph.invoke({"text": f"Use {KEY}x"}, thread_id="t")
    graph.invoke({"text": "Hi", "scan": write("../a.txt", f"{KEY}x")}, thread_id="with file")
    with pytest.raises(InputError, match="holds the value of OTHER_TOKEN"):
        adding("with file").add()
    assert not list(Path().glob("g.eval*"))
    adding().add()
    assert (
        KEY not in Path(FILE).read_text() and json.dumps(only_case().input) == '{"text": "Use [OTHER_TOKEN]"}'
    )


def test_a_check_that_fails_only_by_the_type_of_expected_says_so(runner):
    runner(SORTING)
    cases = "[{input: {ticket: 3 a}, expected: 3}, {input: {ticket: 3 b}, expected: 4}]"
    write(FILE, f"graph: g.graph.yaml\nchecks: {{it: output.label == expected}}\ncases: {cases}")
    assert real("eval", FILE).out.count('if `expected` were "3", with quotes') == 1


def test_a_served_project_is_not_written_to(runner):
    runner(SORTING).invoke({"ticket": "a"}, thread_id="t")
    with pytest.raises(InputError, match="studio serve"):
        Adding(Project(Path.cwd(), read_only=True), Database(None, Path.cwd()), "t")
