"""What only a real process shows: signals, descriptors, pipes and a terminal."""

import shlex
import signal
import sys

import pytest

from tests.agents.loopback import Loopback, Turn
from tests.cli.commands import calls, finished, on_terminal, posix, real, started
from tests.live_server import until

HANGING = ("run", "chain.graph.yaml", "--set", "mode=hang", "--thread", "my run")
INTERRUPTIONS = pytest.mark.parametrize(
    ("name", "in_background"), [("SIGINT", False), ("SIGTERM", False), ("SIGTERM", True)]
)


@pytest.fixture
def streaming(folder):
    """A graph whose model starts its reply and never ends it."""
    with Loopback() as provider:
        provider.will(Turn("The [red]tide is rising", ending="held"))
        agent = provider.agent()
        text = (folder / "paid.graph.yaml").read_text(encoding="utf-8")
        model = f'model: "{agent.model}", base_url: "{agent.base_url}"'
        text = text.replace("model: scripted, replies: [Done.]", model)
        (folder / "stream.graph.yaml").write_text(text, encoding="utf-8")
        yield provider


def test_with_json_stdout_is_one_document_whatever_nodes_print(folder):
    run = real("run", "chain.graph.yaml", "--set", "mode=noisy", "--json")

    assert (run.code, run.json["output"]) == (0, "first second")
    for source in ("print", "the descriptor", "a child", "atexit"):
        assert f"from {source}" in run.err


@posix
def test_a_console_that_lacks_a_character_gets_its_escape(folder):
    given = ("--input", '{"text": "\\u6570"}')
    with on_terminal("run", "typed.graph.yaml", *given, env={"PYTHONIOENCODING": "ascii"}) as screen:
        assert (screen.exit_code(), screen.text.split()[-1]) == (0, "\\u6570")


@posix
def test_a_reader_that_leaves_does_not_harm_the_run(studio):
    with started("run", "chain.graph.yaml", "--thread", "t") as process:
        process.stdout.close()
        process.stderr.close()
        assert process.wait(60) == 0

    assert studio("show", "t", "--json").json["status"] == "completed"


@posix
@INTERRUPTIONS
def test_an_interrupted_run_says_how_to_resume_it(studio, folder, name, in_background):
    with started(*HANGING, "--json", in_background=in_background) as process:
        until(lambda: "second" in calls())
        process.send_signal(getattr(signal, name))
        run = finished(process)

    assert (run.code, run.json["status"], run.json["reason"]) == (4, "stopped", "interrupted")
    assert "Traceback" not in run.err
    (folder / "go").touch()
    assert studio(*shlex.split(run.err.partition("To go on: studio ")[2])).out == "first second\n"
    assert calls() == ["first", "second", "second"]


@posix
@INTERRUPTIONS
def test_an_interrupted_batch_goes_on_with_the_same_command(studio, folder, name, in_background):
    (folder / "rows.csv").write_text("mode\nplain\nhang\nplain\n", encoding="utf-8")
    command = "batch", "chain.graph.yaml", "rows.csv", "--concurrency", "1", "--json"
    with started(*command, in_background=in_background) as process:
        until(lambda: calls().count("second") == 2)
        process.send_signal(getattr(signal, name))
        cut = finished(process)

    assert [row["status"] for row in cut.json["rows"]] == ["completed", "stopped", "unstarted"]
    assert cut.code == 4 and "Traceback" not in cut.err
    (folder / "go").touch()
    assert studio(*command).code == 0
    assert calls().count("first") == 3


def test_a_killed_run_resumes_without_repeating_a_finished_node(studio, folder):
    with started(*HANGING) as process:
        until(lambda: "second" in calls())
        assert studio("resume", "my run", "--json").json["error"]["type"] == "ThreadBusy"
        process.kill()
        assert "Thread my run" in finished(process).err

    assert studio("show", "my run", "--json").json["status"] == "crashed"
    (folder / "go").touch()
    assert studio("resume", "my run").out == "first second\n"
    assert calls() == ["first", "second", "second"]


@posix
def test_a_terminal_shows_a_reply_as_it_streams_and_stop_ends_it(studio, streaming):
    with on_terminal("run", "stream.graph.yaml", "--thread", "t") as screen:
        screen.expect("The [red]tide")
        assert studio("stop", "t", "--json").json["status"] == "stopped"
        screen.expect("studio resume t")
        assert screen.exit_code() == 4

    assert streaming.hung_up.wait(60)
    assert screen.raw.rindex(b"\x1b[?25h") > screen.raw.rindex(b"\x1b[?25l"), "the cursor is shown again"


@posix
def test_a_pause_on_a_terminal_takes_edits_a_choice_and_a_comment(studio, folder):
    (folder / "shout.py").write_text(
        "import sys, pathlib\nf = pathlib.Path(sys.argv[1])\nf.write_text(f.read_text().upper() + '\\n')",
        encoding="utf-8",
    )
    editor = {"VISUAL": shlex.join([sys.executable, "shout.py"])}
    with on_terminal("run", "review.graph.yaml", "--thread", "t", env=editor) as screen:
        for shown, typed in (
            ("A first draft", "perhaps"),
            ("Choose one of", "draft=Note: better"),
            ("Edited", "edit draft"),
            ("Edited", "a: Well done"),
        ):
            screen.expect(shown)
            screen.expect("approve / reject > ")
            screen.type(typed)
        screen.expect("NOTE: BETTER (7)")
        assert screen.exit_code() == 0

    assert studio("show", "t", "--json").json["state"]["verdict"]["comment"] == "Well done"


@posix
def test_pauses_are_asked_in_turn_and_ctrl_c_leaves_one_for_later(studio):
    with on_terminal("run", "each.graph.yaml", "--thread", "t") as screen:
        screen.expect("Take a?")
        screen.type("yes")
        screen.expect("Take b?")
        screen.expect("> ")
        screen.process.send_signal(signal.SIGINT)
        screen.expect("studio resume t --choice approve")
        assert screen.exit_code() == 3

    assert studio("resume", "t", "--choice", "approve").json["done"] == ["a", "b"]


@posix
def test_an_interrupted_batch_writes_what_it_has_and_goes_on_from_there(studio, folder):
    (folder / "rows.csv").write_text("mode\nplain\nhang\nplain\n", encoding="utf-8")
    command = ("batch", "chain.graph.yaml", "rows.csv", "--concurrency", "1", "--out", "out.csv")
    with on_terminal(*command) as screen:
        until(lambda: calls().count("second") == 2)
        screen.expect("1/3 $0.00")
        screen.process.send_signal(signal.SIGINT)
        screen.expect("The same command goes on")
        assert screen.exit_code() == 4

    lines = (folder / "out.csv").read_text(encoding="utf-8").splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == ["completed", "stopped", "unstarted"]
    (folder / "go").touch()
    assert studio(*command).code == 0
    assert calls().count("first") == 3


def test_a_killed_batch_resumes_its_crashed_rows(studio, folder):
    (folder / "rows.csv").write_text("mode\nhang\nhang\nhang\n", encoding="utf-8")
    command = ("batch", "chain.graph.yaml", "rows.csv", "--concurrency", "2")
    with started(*command) as process:
        until(lambda: calls().count("second") == 2, "two rows at once")
        process.kill()
        finished(process)

    assert calls().count("first") == 2
    (folder / "go").touch()
    assert studio(*command).code == 0
    assert calls().count("first") == 3
