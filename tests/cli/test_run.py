"""`run` and `resume`."""

import shlex

import pytest

from tests.cli.commands import calls


def hinted(outcome):
    """The arguments of the first command that the outcome suggests."""
    return shlex.split(outcome.err.partition("studio ")[2].splitlines()[0])


def edit(file, old, new):
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_the_output_goes_to_stdout_and_the_progress_to_stderr(studio):
    run = studio("run", "chain.graph.yaml")

    assert (run.code, run.out) == (0, "first second\n")
    assert [line.split()[1] for line in run.err.splitlines()[1:4]] == ["first", "second", "risky"]


def test_json_has_the_promised_keys_and_no_progress(studio):
    run = studio("run", "chain.graph.yaml", "--thread", "t", "--json")

    state = {"mode": "plain", "result": "first second"}
    promised = {"thread_id": "t", "status": "completed", "reason": None, "state": state, "pending": []}
    assert run.json.items() >= (promised | {"output": "first second"}).items()
    assert run.err == ""


def test_set_reads_each_value_by_the_type_of_its_channel(studio):
    settings = ["text=007", "count=3", "unit_price=1.5", "gift=yes", 'tags=["a"]', "chat=Hi", "free=[1]"]
    run = studio("run", "typed.graph.yaml", "--json", *(f"--set={setting}" for setting in settings))

    assert run.json["state"] == {
        "text": "007",
        "count": 3,
        "unit_price": 1.5,
        "gift": True,
        "tags": ["a"],
        "chat": [{"role": "user", "content": "Hi"}],
        "free": [1],
        "echo": "007",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_input_and_values_come_from_files_however_they_were_saved(studio, folder, encoding):
    (folder / "input.json").write_bytes('{\r\n"free": "café", "count": 2}'.encode(encoding))
    (folder / "notes.txt").write_bytes("naïve\r\ntext".encode(encoding))

    run = studio("run", "typed.graph.yaml", "--input", "@input.json", "--set", "text=@notes.txt", "--json")

    assert run.json["state"].items() >= {"free": "café", "count": 2, "text": "naïve\ntext"}.items()


def test_input_comes_from_stdin_and_set_overrides_it(studio):
    given = b'{"text": "old", "count": 4}'
    run = studio("run", "typed.graph.yaml", "--input", "@-", "--set", "text=@@a=b", "--json", stdin=given)

    assert (run.json["state"]["text"], run.json["state"]["count"]) == ("@a=b", 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("typed.graph.yaml", 'The input lacks "text"'),
        ("typed.graph.yaml", "Add --set text=VALUE"),
        ("typed.graph.yaml --input steps.py", "--input @steps.py"),
        ("typed.graph.yaml --set txet=a", 'Did you mean "text"?'),
        ("typed.graph.yaml --set text", "KEY=VALUE"),
        ("typed.graph.yaml --set count=1.5", 'Channel "count": "1.5" is not a whole number'),
        ("typed.graph.yaml --set unit_price=nan", "is not a number"),
        ("typed.graph.yaml --set unit_price=1e999", "too large"),
        ("typed.graph.yaml --set gift=maybe", "neither true nor false"),
        ("typed.graph.yaml --set tags=a,b", "a list in JSON"),
        ("typed.graph.yaml --set text=@nope.txt", "There is no file nope.txt"),
        ("typed.graph.yaml --input {text", "not JSON: Expecting property name"),
        ('typed.graph.yaml --input {"free":1e999}', "1e999 is not a JSON value"),
        ("typed.graph.yaml --input @-", "stdin is empty"),
        ("typed.graph.yaml --input [1]", "holds a JSON list"),
        ('typed.graph.yaml --input {"text":"a","text":"b"}', "twice"),
        ('typed.graph.yaml --input {"text":1}', "string"),
        ("typed.graph.yaml --input @.", "Cannot read"),
        ("chain.graph.yaml --budget lots", "US dollars"),
        ("chain.graph.yaml --max-iterations 0", "--max-iterations"),
        ("chain.graph.yaml --thraed t", "--thread"),
        ("nope.graph.yaml", "There is no file nope.graph.yaml"),
        ("built.py", "built.py:graph"),
        ("built.py:grahp", 'Did you mean "graph"?'),
    ],
)
def test_bad_input_exits_with_2_and_a_message_and_leaves_no_store(studio, folder, arguments, message):
    run = studio("run", *arguments.split(), "--json")

    assert run.code == 2
    assert message in run.json["error"]["message"]
    assert message in run.err
    assert not (folder / ".studio").exists()


def test_python_that_does_not_import_leaves_no_thread(studio, folder):
    edit(folder / "steps.py", "import atexit", "import no_such_package, atexit")

    run = studio("run", "chain.graph.yaml")

    assert run.code == 2
    assert "steps.py:2" in run.err
    assert studio("threads", "--json").json == []


def test_a_failed_node_shows_only_the_users_traceback_and_the_hint_resumes_it(studio, folder):
    run = studio("run", "chain.graph.yaml", "--set", "mode=fail", "--thread=-it's $mine")

    assert (run.code, run.out) == (1, "")
    assert 'raise ValueError("no [bold]luck[/bold]")' in run.err
    assert run.err.count('File "') == 1

    (folder / "go").touch()
    assert studio(*hinted(run)).out == "first second\n"
    assert calls() == ["first", "second", "second"]


def test_control_sequences_in_values_are_spelled_out(studio):
    run = studio("run", "typed.graph.yaml", "--set", "text=\x1b]0;x\x07\x9b[red]:smile:", "--thread", "t")

    assert run.out == "\\x1b]0;x\\x07\\x9b[red]:smile:\n"
    assert not {"\x1b", "\x07", "\x9b"} & set(run.err + studio("show", "t").out)


def test_a_pause_exits_with_3_and_says_how_to_answer(studio):
    run = studio("run", "review.graph.yaml")

    assert (run.code, run.out) == (3, "")
    assert all(part in run.err for part in ("Publish this?", "score: 7", "A first draft"))
    assert studio(*hinted(run)).out == "A first draft (7)\n"


def test_set_edits_the_answer_where_it_may_and_else_the_state(studio):
    studio("run", "review.graph.yaml", "--thread", "t")

    edits = ("--set", "draft=Better", "--set", "score=9")
    run = studio("resume", "t", "--choice", "approve", "--comment", "Good", *edits, "--json")

    assert (run.json["output"], run.json["state"]["verdict"]["comment"]) == ("Better (9)", "Good")
    assert [step["kind"] for step in studio("show", "t", "--json").json["history"]].count("edit") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "--choice aprove --set score=9",
        "--choice approve --set score=high",
        "--choice approve --set score=9 --budget -1",
        "--choice approve --set score=9 --pause nope",
        "--comment hello --set score=9",
    ],
)
def test_a_refused_answer_changes_nothing(studio, arguments):
    before = studio("run", "review.graph.yaml", "--thread", "t", "--json").json

    assert studio("resume", "t", *arguments.split()).code == 2
    assert studio("show", "t", "--json").json.items() >= before.items()


def test_resuming_without_a_choice_never_approves(studio):
    studio("run", "review.graph.yaml", "--thread", "t")

    assert studio("resume", "t", "--set", "draft=Other").code == 3


def test_a_rejection_stops_and_a_second_answer_is_refused(studio):
    studio("run", "review.graph.yaml", "--thread", "t")

    assert studio("resume", "t", "--choice", "reject").code == 4
    late = studio("resume", "t", "--choice", "approve", "--json")
    assert (late.code, late.json["error"]["type"]) == (2, "AlreadyAnswered")


def test_one_of_several_pauses_is_answered_by_its_id(studio):
    first, second = studio("run", "each.graph.yaml", "--thread", "t", "--json").json["pending"]

    assert "2 pauses" in studio("resume", "t", "--choice", "approve").err
    assert studio("resume", "t", "--choice", "approve", "--pause", second["id"]).code == 3
    assert studio("resume", "t", "--choice", "approve", "--pause", first["id"]).json["done"] == ["a", "b"]


def test_a_question_is_answered_with_a_value(studio):
    assert "--value" in studio("run", "ask.graph.yaml", "--thread", "t").err
    assert studio("resume", "t", "--value", "Ada").json == {"name": "Ada"}


def test_set_at_an_interrupt_in_a_subgraph_reaches_both_states(studio):
    studio("run", "outer.graph.yaml", "--thread", "t")

    assert studio("resume", "t", "--set", "depth=5", "--set", "label=x").json == {"total": 10, "label": "x"}


def test_a_graph_built_in_python_runs_and_resumes(studio):
    assert studio("run", "built.py:graph", "--set", "n=21", "--thread", "t").code == 3
    assert studio("resume", "t").out == "42\n"


def test_once_gives_the_stored_result_and_other_input_starts_a_turn(studio):
    command = ("run", "typed.graph.yaml", "--thread", "t", "--set")
    studio(*command, "text=one")

    assert studio(*command, "text=two", "--once").out == "one\n"
    assert studio(*command, "text=two").out == "two\n"


def test_a_thread_of_another_graph_is_not_taken_for_this_ones(studio):
    studio("run", "chain.graph.yaml", "--thread", "t")

    run = studio("run", "review.graph.yaml", "--thread", "t")

    assert run.code == 2
    assert "belongs to chain.graph.yaml" in run.err


@pytest.mark.parametrize(("options", "output"), [((), "A first draft (7)\n"), (("--latest",), "New\n")])
def test_a_thread_keeps_its_graph_unless_the_latest_is_asked_for(studio, folder, options, output):
    studio("run", "review.graph.yaml", "--thread", "t")
    edit(folder / "review.graph.yaml", "{draft} ({score})", "New")

    run = studio("resume", "t", "--choice", "approve", *options)

    assert run.out == output
    assert ("has changed" in run.err) == (not options)


def test_a_run_stopped_by_its_budget_goes_on_under_a_higher_one(studio):
    run = studio("run", "paid.graph.yaml", "--set", "rounds=3", "--budget", "0.0001", "--thread", "t")

    assert run.code == 4
    assert "studio resume t --budget" in run.err
    assert studio("resume", "t", "--budget", "1").code == 0


def test_the_store_is_the_projects_from_any_folder(studio, folder, monkeypatch):
    studio("run", "chain.graph.yaml")
    (folder / "deep").mkdir()

    monkeypatch.chdir(folder.parent)
    outside = studio("run", "project/review.graph.yaml", "--thread", "t")
    assert studio(*hinted(outside)).code == 0
    assert not (folder.parent / ".studio").exists()

    monkeypatch.chdir(folder / "deep")
    assert studio("show", "t", "--json").json["status"] == "completed"


def test_db_and_json_may_stand_anywhere(studio, folder):
    assert studio("--db", "runs.db", "--json", "run", "review.graph.yaml", "--thread", "t").json["pending"]
    assert studio("resume", "--db=runs.db", "--json", "t", "--choice", "approve").json["output"]
    assert studio("show", "t", "--db", "runs.db").code == 0
    assert not (folder / ".studio").exists()


def test_the_encoding_of_a_value_from_a_file_is_reported_or_named(studio, folder):
    (folder / "notes.txt").write_bytes("Dvořák".encode("cp1250"))
    command = ("run", "typed.graph.yaml", "--set", "text=@notes.txt", "--json")

    assert (
        'notes.txt is not UTF-8, so it was read as Windows-1252, which gives "Dvoøák"' in studio(*command).err
    )
    assert studio(*command, "--encoding", "cp1250").json["state"]["text"] == "Dvořák"
