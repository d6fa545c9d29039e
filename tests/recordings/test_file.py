"""The recordings file, as git, editors and killed processes leave it."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.agents.recordings.file import check, tidy
from studio.errors import GraphError, InputError
from studio.runtime import driving
from studio.runtime.costs import cost_report
from studio.runtime.plan_loader import PlanLoader
from studio.runtime.recorded_calls import used_by
from tests.agents.graphs import printed_by
from tests.recordings.recording import llm


@pytest.fixture(autouse=True)
def graph(project):
    agents = {"writer": {"model": "scripted", "replies": ["Grüße\u2028"]}}
    project.graph({"ask": llm("Greet {{ n }}", "a")}, agents=agents)


def record(project, *numbers):
    threads = [project.run({"n": n}).thread_id for n in numbers]
    tidy(project.file)
    return threads


def prompts(project):
    return [json.loads(line)["request"]["prompt"] for line in project.file.read_bytes().splitlines()]


def test_the_order_is_not_that_of_the_runs_and_pruning_keeps_what_was_used(project):
    record(project, 1, 2, 3)
    order = prompts(project)
    project.file.unlink()
    threads = record(project, 3, 2, 1)
    assert prompts(project) == order
    assert tidy(project.file, used_by(project.database, [*threads[:1], *record(project, 1), "gone"])) == 1
    assert sorted(prompts(project)) == ["Greet 1", "Greet 3"]


def test_a_windows_checkout_is_read_and_left_alone(project):
    record(project, 1, 2)
    project.file.write_bytes(saved := b"\xef\xbb\xbf" + project.file.read_bytes().replace(b"\n", b"\r\n"))
    assert project.state({"n": 1}, "offline")["a"] == "Grüße\u2028"
    record(project, 1, 2)
    assert project.file.read_bytes() == saved


@pytest.mark.parametrize("damage", [lambda it: it + b"\n" + it, bytes.rstrip, lambda it: it + it[:60]])
def test_duplicates_and_a_line_that_was_cut_off_do_no_harm(project, damage):
    record(project, 1, 2)
    project.file.write_bytes(damage(project.file.read_bytes()))
    assert check(project.file) == []
    project.state({"n": 2}, "offline")
    record(project, 3)
    assert sorted(prompts(project)) == ["Greet 1", "Greet 2", "Greet 3"]


def test_a_reply_that_is_edited_by_hand_is_seen_by_a_warm_process(project):
    record(project, 1)
    project.file.write_bytes(project.file.read_bytes().replace("Grüße".encode(), b"Good morning"))
    assert project.state({"n": 1}, "offline")["a"].startswith("Good morning")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (lambda good: b"<<<<<<< HEAD\n", "merge conflict"),
        (lambda good: good[:50] + b"\n", "not JSON"),
        (lambda good: b"[]\n", "not a recording"),
        (lambda good: good.replace(b'"content"', b'"text"'), "content: Field required"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_lost(project, line, words):
    record(project, 1)
    good = project.file.read_bytes()
    project.file.write_bytes(saved := good + line(good) + good)
    [problem] = check(project.file)
    assert problem.line == 2 and words in problem.message
    with pytest.raises(GraphError, match=words):
        project.run({"n": 2})
    with pytest.raises(GraphError, match=words):
        tidy(project.file, set())
    assert project.file.read_bytes() == saved


def test_processes_append_and_tidy_at_once(project):
    script = """if True:
        import pathlib, sys
        from studio.agents.recordings.file import tidy
        from tests.recordings.recording import Project
        project = Project(pathlib.Path(sys.argv[1]))
        for n in range(12):
            project.state({"n": f"{sys.argv[2]} {n}"})
            if n % 3 == 0:
                tidy(project.file)
    """
    project.state({"n": 0})
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: printed_by(script, str(project.folder), name), "abc"))
    assert len(set(prompts(project))) == len(prompts(project)) == 37


def test_a_reply_that_cannot_be_kept_fails_the_run_and_is_charged(project):
    run = project.run({"n": 1}, file="missing/it.eval.jsonl")
    assert run.status == "failed" and "Cannot save" in run.reason
    assert cost_report(project.database, run.thread_id).total > 0


def test_a_servers_worker_stays_in_the_project(project, tmp_path):
    os.symlink(outside := tmp_path / "outside.jsonl", project.file)
    with pytest.raises(InputError, match="outside the project folder"):
        driving.take(PlanLoader(project.database), project.start({"n": 1}), server={})
    assert not outside.exists()
