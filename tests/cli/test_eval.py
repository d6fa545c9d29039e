"""`studio eval` and `evaluate`, from the files on disk to the requests that a provider gets."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest

from studio import GraphError, InputError, NotFound, evaluate
from tests.agents.loopback import Loopback
from tests.cli.commands import finished, on_terminal, posix, real, started
from tests.live_server import PATIENCE, until

SAMPLE = Path(__file__).parents[2] / "samples/ticket_triage"
GRAPH = """
state:
  word: {type: string}
  first: {type: string}
  second: {type: string}
  third: {type: string}
output: third
nodes:
  one: {kind: llm, agent: writer, prompt: "Copy: {{ word }}", into: first}
  two: {kind: llm, agent: writer, prompt: "Echo: {{ first }}", into: second}
  three: {kind: llm, agent: writer, prompt: "Shout: {{ second }}", into: third}
edges:
  - {from: START, to: one}
  - {from: one, to: two}
  - {from: two, to: three}
  - {from: three, to: END}
agents:
  writer: {model: "openai:gpt-5.4-mini"}
"""
EVAL = """
graph: words.graph.yaml
cases:
  - {name: ant, input: {word: ant}, expected: ANT}
  - {name: bee, input: {word: bee}, expected: BEE}
  - {name: wasp, input: {word: wasp}, expected: WASP}
checks:
  loud: output == expected
"""
VARIANT = """
variants:
  other:
    nodes: {two: {prompt: "Repeat: {{ first }}"}, three: {prompt: "Shout, other: {{ second }}"}}
"""
FILE, RECORDINGS = "words.eval.yaml", Path("words.eval.jsonl")


def obey(request):
    order, _, word = request.body["messages"][-1]["content"].partition(": ")
    return word.upper() if "Shout" in order and not ("short" in order and len(word) > 3) else word


def edit(file, old, new):
    text = Path(file).read_text(encoding="utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), encoding="utf-8")


def add(text):
    Path(FILE).write_text(Path(FILE).read_text(encoding="utf-8") + text, encoding="utf-8")


def recorded():
    lines = map(json.loads, RECORDINGS.read_text(encoding="utf-8").splitlines())
    return sorted((each.get("repeat", 1), each["request"]["prompt"]) for each in lines)


@pytest.fixture
def provider(folder, monkeypatch):
    (folder / "words.graph.yaml").write_text(GRAPH, encoding="utf-8")
    (folder / FILE).write_text(EVAL, encoding="utf-8")
    with Loopback() as server:
        server.will(*[obey] * 200)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "key-for-the-loopback")
        yield server


@pytest.fixture
def run(studio, provider):
    """Gives the outcome, and the number of requests that the provider got."""

    def command(*options):
        before = len(provider.requests)
        return studio("eval", FILE, *options), len(provider.requests) - before

    return command


@pytest.fixture
def sample(folder):
    shutil.copytree(SAMPLE, folder, dirs_exist_ok=True)
    return "triage.eval.yaml"


def test_only_changed_calls_are_paid_for(run):
    first, requests = run("--json")
    assert (first.code, requests) == (0, 9)
    assert (first.json["experiment"], first.json["passed"], first.json["checks"]) == (1, True, {"loud": 1})
    assert first.json["cost"] > 0
    ant = first.json["cases"][0]
    assert (ant["name"], ant["status"], ant["output"], ant["checks"]) == (
        "ant",
        "completed",
        "ANT",
        {"loud": 1},
    )

    again, requests = run("--json")
    assert (again.code, requests, again.json["experiment"], again.json["cost"]) == (0, 0, 2, 0)

    edit("words.graph.yaml", "Shout:", "Shout, please:")
    polite, requests = run()
    assert (polite.code, requests) == (0, 3)
    assert "6 of 9 calls reused" in polite.out

    edit("words.graph.yaml", "Shout, please:", "Shout short words:")
    assert run("--offline")[0].code == 1  # which says nothing of the prompt, so `last` passes over it
    worse, requests = run("--against", "last")
    assert (worse.code, requests) == (1, 3)
    for told in (
        "Against experiment 3",
        "broke wasp",
        "The runs part at three",
        "-Shout, please: wasp",
        "+Shout short words: wasp",
        "may be chance",
        'expected: "WASP"',
        'output:   "wasp"',
        "loud is 0.667, under its minimum of 1",
    ):
        assert told in worse.out

    assert run("--fresh")[1] == 9
    assert run("--repeat", "2")[1] == 9
    assert run("--repeat", "2")[1] == 0


def test_offline_needs_no_key_or_store_and_shows_what_would_be_asked(run, folder, monkeypatch):
    run()
    clone = shutil.copytree(folder, folder.with_name("clone"), ignore=shutil.ignore_patterns(".studio"))
    monkeypatch.chdir(clone)
    monkeypatch.delenv("OPENAI_API_KEY")

    def tracked():
        return {file.name: file.read_bytes() for file in clone.iterdir() if file.is_file()}

    before = tracked()
    outcome, requests = run("--offline")
    assert (outcome.code, requests, tracked()) == (0, 0, before)

    edit("words.graph.yaml", "Echo:", "Say again:")
    outcome, requests = run("--offline", "--junit", "out/results.xml")
    assert (outcome.code, requests) == (1, 0)
    assert all(text in outcome.out for text in ("not run", "- Echo: ant", "+ Say again: ant"))
    errors = ElementTree.parse("out/results.xml").findall("*/testcase/error")
    assert len(errors) == 3 and "+ Say again: ant" in errors[0].text


def test_no_minimum_absorbs_a_call_that_is_not_recorded(run):
    run()
    edit(FILE, "checks:", "  - {name: moth, input: {word: moth}, expected: MOTH}\nchecks:")
    add("min: {loud: 0.5}\n")

    outcome, _ = run("--offline", "--json", "--junit", "out.xml")

    assert (outcome.code, outcome.json["passed"], outcome.json["checks"]) == (1, False, {"loud": 0.75})
    assert [case["name"] for case in outcome.json["cases"] if case["unrecorded"]] == ["moth"]
    assert "1 of 4 cases asked for a call that is not recorded" in outcome.json["summary"]
    assert "without --offline" in outcome.json["summary"]
    assert [test.get("name") for test in ElementTree.parse("out.xml").findall("*/*[error]")] == ["moth"]
    assert [run(*options)[0].code for options in ((), ("--offline",))] == [0, 0]

    edit(FILE, "min:", "  fine: {judge: writer, rubric: It is fine.}\nmin:")
    outcome, requests = run("--offline", "--junit", "out.xml")

    assert (outcome.code, requests, ElementTree.parse("out.xml").getroot().get("errors")) == (1, 0, "4")
    assert "4 of 4 cases asked for a call that is not recorded" in outcome.out


def test_a_comparison_of_variants_says_what_else_has_changed(run):
    add(VARIANT)
    run()
    assert run("--variant", "other", "--against", "base", "--json")[0].json["comparison"]["notes"] == []

    edit("words.graph.yaml", "Copy:", "Type:")

    assert 'besides the variant: the graph (node "one")' in run("--variant", "other", "--against", "1")[0].out


def test_repeats_name_the_unstable_cases(run, provider):
    run()
    provider.script.clear()
    provider.will(*[lambda request: obey(request).replace("BEE", "B")] * 9)

    outcome, _ = run("--repeat", "2")

    assert "bee (repeat 2)" in outcome.out
    assert outcome.out.partition("Unstable")[2].splitlines()[1:3] == ["  bee: loud", ""]


def test_the_sample_compares_its_variants(studio, sample):
    """If the form of recordings has changed, delete the sample's, and run each variant once."""
    base = studio("eval", sample, "--offline", "--json")
    assert (base.code, base.json["checks"]) == (0, {"label": 13 / 16, "polite": 1, "brief": 1})

    careful = studio("eval", sample, "--variant", "careful", "--against", "base", "--offline")
    assert careful.code == 0
    for told in (
        "broke close-account",
        "mended pay-yearly",
        "3 mended, 1 broke: may be chance",
        "+Go by what",
    ):
        assert told in careful.out

    small = studio("eval", sample, "--variant", "small", "--against", "careful", "--offline", "--json")
    assert (small.code, small.json["checks"]["label"], small.json["comparison"]["against"]) == (1, 11 / 16, 2)
    assert small.json["comparison"]["checks"]["label"]["broke"] == [
        "refund-after-crash",
        "reset-link",
        "pay-yearly",
        "no-bulk-edit",
    ]
    assert small.json["comparison"]["cases"][0]["first_difference"]["node"] == "classify"
    assert 0 < small.json["checks"]["brief"] < 1 and small.json["checks"]["polite"] < 1
    assert Path("triage.eval.jsonl").read_bytes() == (SAMPLE / "triage.eval.jsonl").read_bytes()
    assert studio("show", small.json["cases"][0]["thread_id"]).code == 0


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--against 7", "no experiment 7"),
        ("--against last", "no earlier experiment"),
        ("--against other", '"other" has no experiment'),
        ("--against othr", 'Did you mean "other"'),
        ("--variant othr", 'Did you mean "other"'),
        ("--fresh --offline", "Leave one out"),
        ("--budget lots", "US dollars"),
        ("--repeat 0", "--repeat"),
        ("--junit .", "folder"),
        ("--junit words.eval.yaml", "not JUnit XML"),
        ("--junit words.eval.yaml/out.xml", "Cannot write"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_paid_for(run, line, advice):
    add(VARIANT)

    outcome, requests = run(*line.split())

    assert (outcome.code, requests) == (2, 0)
    assert advice in outcome.err


def test_a_wrong_file_gets_advice(studio, provider):
    assert f"studio eval {FILE}" in studio("eval", "words.graph.yaml").err
    assert f"Did you mean {FILE}" in studio("eval", "word.eval.yaml").err
    assert FILE in studio("eval", ".").err


def test_each_way_to_fall_short_is_told_apart_and_junit_agrees_with_the_exit_code(studio, folder):
    (folder / "odd.graph.yaml").write_text(
        "state: {n: {type: integer}, out: {}}\noutput: out\n"
        "nodes: {divide: {kind: set, values: {out: 6 // n}}}\n"
        "edges: [{from: START, to: divide}]\n"
    )
    cases = [
        {"name": "right", "input": {"n": 1}, "expected": 6},
        {"name": "wrong <&> ]]> é", "input": {"n": 2}, "expected": "\x1b\x00\ufffe"},
        {"name": "broken", "input": {"n": 0}, "expected": 0},
        {"name": "raising", "input": {"n": 7}, "expected": 0},
        {"name": "mute", "input": {"n": 3}, "expected": 2},
    ]
    settings = {
        "graph": "odd.graph.yaml",
        "cases": cases,
        "checks": {
            "same": "output == expected",
            "ratio": "1 / output > 0",
            "fine": {"judge": "judge", "rubric": "It is fine."},
        },
        "agents": {"judge": {"model": "scripted", "replies": ["pass"], "replies_to": {'"n": 3': "Hmm."}}},
    }

    def with_junit(**more):
        (folder / "odd.eval.yaml").write_text(json.dumps(settings | more))
        outcome = studio("eval", "odd.eval.yaml", "--junit", "odd.xml")
        suite = ElementTree.parse("odd.xml").find("testsuite")
        marks = {test.get("name"): [each.tag for each in test] for test in suite.iter("testcase")}
        return outcome, list(marks.values()), [suite.get(key) for key in ("tests", "failures", "errors")]

    outcome, marks, counts = with_junit()
    assert (outcome.code, counts) == (1, ["5", "1", "3"])
    assert marks == [[], ["failure"], ["error"], ["error"], ["error"]]
    for told in ("same: wrong", "not run (failed)", "ratio: check raised", "fine: no verdict"):
        assert told in outcome.out

    outcome, marks, counts = with_junit(min={"same": 0.6})
    assert (outcome.code, counts, marks) == (0, ["5", "0", "0"], [[], *[["skipped"]] * 4])


def test_a_spent_budget_stops_it_and_a_higher_one_goes_on(run):
    add("min: {loud: 0}\n")
    stopped, first = run("--budget", "0.0001", "--concurrency", "1", "--junit", "out.xml", "--prune")
    assert (stopped.code, 0 < first < 9) == (4, True)
    assert "higher --budget" in stopped.out and "Nothing was pruned" in stopped.err
    assert ElementTree.parse("out.xml").getroot().get("errors") != "0"

    done, rest = run("--budget", "1", "--json")
    assert (done.code, done.json["experiment"], first + rest) == (0, 1, 9)


@posix
@pytest.mark.parametrize(
    ("ending", "in_background", "code"),
    [("SIGKILL", False, -9), ("SIGINT", False, 4), ("SIGTERM", False, 4), ("SIGTERM", True, 4)],
)
def test_the_same_command_goes_on_after_an_interruption(run, provider, ending, in_background, code):
    is_gone = threading.Event()
    provider.script.insert(4, lambda request: is_gone.wait(PATIENCE) and obey(request))
    with started("eval", FILE, "--concurrency", "1", in_background=in_background) as process:
        until(lambda: len(provider.requests) == 5, "the second case's second call")
        process.send_signal(getattr(signal, ending))
        cut = finished(process)
    is_gone.set()
    assert cut.code == code and "Traceback" not in cut.err
    assert ending == "SIGKILL" or "The same command goes on" in cut.err

    outcome, requests = run("--json")

    assert (outcome.code, outcome.json["experiment"], requests) == (0, 1, 5)
    assert "Going on with experiment 1" in outcome.err


def test_pruning_keeps_what_other_variants_and_repeats_use(run, folder):
    add(VARIANT)
    run("--repeat", "2")
    run("--variant", "other")
    edit("words.graph.yaml", "Shout:", "Shout, please:")
    edit(FILE, "  - {name: bee, input: {word: bee}, expected: BEE}\n", "")
    edit(FILE, "  - {name: wasp, input: {word: wasp}, expected: WASP}\n", "")
    shutil.rmtree(folder / ".studio")
    before = recorded()

    missed, _ = run("--offline", "--prune")
    assert "Nothing was pruned" in missed.err and recorded() == before

    pruned, requests = run("--prune", "--json")
    assert (pruned.code, requests, pruned.json["pruned"]) == (0, 1, len(before) + 1 - len(recorded()))
    assert recorded() == [
        *((1, f"{order}: ant") for order in ("Copy", "Echo", "Repeat", "Shout, other", "Shout, please")),
        *((2, f"{order}: ant") for order in ("Copy", "Echo", "Shout")),
    ]
    assert run("--variant", "other", "--offline", "--json")[0].json["experiment"] == 3


def test_pruning_keeps_what_a_variant_may_use_once_its_changed_call_is_made(run):
    add(VARIANT)
    run("--variant", "other")
    edit(FILE, "Repeat:", "Repeat this:")

    outcome, _ = run("--prune")

    assert "Dropped 3 recordings" in outcome.err and "--variant other" in outcome.err
    assert run("--variant", "other")[1] == 3


@posix
def test_real_requests_for_many_cases_are_announced_and_asked_about(studio, provider, folder):
    provider.script.clear()
    provider.will(*[(200, "Sent.")] * 40)
    (folder / "post.graph.yaml").write_text(
        "state: {n: {type: integer}}\nedges: [{from: START, to: send}]\n"
        f"nodes: {{send: {{kind: http, method: POST, url: '{provider.url}/send', "
        f"json: {{n: '{{{{ n }}}}'}}}}}}\n"
    )
    (folder / "rows.csv").write_text("n\n" + "\n".join(map(str, range(12))))
    (folder / "post.eval.yaml").write_text(
        "graph: post.graph.yaml\ncases: rows.csv\nchecks: {ran: len(path) == 1}\n"
    )

    with on_terminal("eval", "post.eval.yaml") as screen:
        screen.expect("[y/N]")
        screen.type("n")
        assert (screen.exit_code(), provider.requests) == (4, [])
    with on_terminal("eval", "post.eval.yaml", "--yes") as screen:
        assert (screen.exit_code(), len(provider.requests)) == (0, 12)

    piped = studio("eval", "post.eval.yaml", "--fresh", "--json")
    assert (piped.code, len(provider.requests)) == (0, 24)
    assert "real calls" in piped.err and "/send" in piped.err
    assert "real calls" not in studio("eval", "post.eval.yaml", "--offline").err


def test_evaluate_gives_what_the_command_does(studio, sample):
    document = studio("eval", sample, "--variant", "small", "--fresh", "--json").json

    result = evaluate(Path(sample), variant="small", against=1)

    assert (result.experiment, result.passed, bool(result)) == (2, False, False)
    assert (result.checks, result.cost, result.reused) == (document["checks"], 0, document["calls"])
    assert [(case.name, case.output, case.checks) for case in result.cases] == [
        (case["name"], case["output"], case["checks"]) for case in document["cases"]
    ]
    assert result.comparison["cases"] == []
    assert "label is 0.688, under its minimum of 0.8" in repr(result)


def test_evaluate_works_inside_an_event_loop_and_in_a_script(provider):
    async def cell():
        return evaluate(FILE)

    assert asyncio.run(cell()).passed
    script = f"from studio import evaluate\nassert evaluate({FILE!r}, offline=True).experiment == 2"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr, len(provider.requests)) == (0, "", "", 9)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"repeat": 0}, InputError),
        ({"repeat": "2"}, InputError),
        ({"budget": -1}, InputError),
        ({"concurrency": 0}, InputError),
        ({"store": "runs.db"}, InputError),
        ({"fresh": True, "offline": True}, InputError),
        ({"against": 3}, NotFound),
        ({"variant": "none"}, NotFound),
    ],
)
def test_evaluate_refuses_a_wrong_option(provider, options, error):
    with pytest.raises(error):
        evaluate(FILE, **options)
    assert not provider.requests


def test_a_fault_in_the_file_is_given_with_its_line(provider):
    edit(FILE, "output == expected", "outptu == expected")

    outcome = real("eval", FILE, "--json")

    assert (outcome.code, outcome.json["error"]["problems"][0]["line"]) == (2, 8)
    with pytest.raises(GraphError, match="outptu"):
        evaluate(FILE)
