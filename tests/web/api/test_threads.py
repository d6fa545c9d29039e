"""Starting, answering, editing, forking, stopping and deleting threads over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from studio import Store, load
from tests.live_server import until


def is_now(api, thread, status):
    return until(lambda: api.get(thread).json()["status"] == status, f"{thread} to be {status}")


def test_a_run_that_is_waited_for_comes_back_with_its_result(api):
    response = api.post("/threads", json={"graph": "flows/count.graph.yaml", "input": {"up_to": 5}})

    assert response.status_code == 200
    assert (response.json()["status"], response.json()["output"]) == ("completed", 5)
    assert api.get(response.headers["location"].removeprefix("/api")).json() == response.json()


@pytest.mark.parametrize("waiting", [{"wait": False}, {"timeout": 0.1}])
def test_a_run_that_is_not_waited_for_is_accepted_and_goes_on(api, tmp_path, waiting):
    body = {"graph": "flows/gate.graph.yaml", "input": {"gate": str(tmp_path / "gate")}}
    response = api.post("/threads", json=body | waiting)
    assert response.status_code == 202

    (tmp_path / "gate").write_text("go", encoding="utf-8")

    assert is_now(api, f"/threads/{response.json()['thread_id']}", "completed")


def test_a_completed_thread_takes_another_turn_unless_it_is_run_once(start):
    name = start("count")[1]["thread_id"]

    assert start("count", {"up_to": 9}, thread_id=name, once=True)[1]["output"] == 3
    assert start("count", {"up_to": 9}, thread_id=name)[1]["output"] == 9


def test_a_limit_stops_the_run_and_a_resume_can_raise_it(api, start):
    thread, run = start("count", {"up_to": 30}, max_iterations=2)
    assert (run["status"], run["output"]) == ("stopped", 2)

    assert api.post(f"{thread}/resume", json={"max_iterations": 50}).json()["output"] == 30


def test_an_answer_carries_its_edits_and_a_second_one_is_a_conflict(api, start):
    thread, run = start("review")
    [pause] = run["pending"]
    answer = {"pause": pause["id"], "choice": "approve", "updates": {"draft": "Better."}, "by": "ci"}
    assert pause["data"]["edit"] == {"draft": "A draft."}
    assert pause["id"] in [each["id"] for each in api.get("/pauses?limit=1000").json()["items"]]

    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(lambda _: api.post(f"{thread}/answer", json=answer), range(4)))

    won, *lost = sorted(responses, key=lambda response: response.status_code)
    assert (won.json()["state"]["log"], won.json()["state"]["verdict"]["by"]) == (["Better."], "ci")
    assert [(each.status_code, each.json()["type"]) for each in lost] == [(409, "AlreadyAnswered")] * 3
    assert api.post(f"{thread}/answer", json={"choice": "reject"}).status_code == 409
    assert api.get("/pauses?settled=true").json()["items"][0]["answer"]["updates"] == {"draft": "Better."}


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        ({"choice": "aprove"}, 422, 'Did you mean "approve"?'),
        ({"choice": "approve", "updates": {"topic": "x"}}, 422, "cannot be edited"),
        ({"choice": "approve", "updates": {"draft": 1}}, 422, "write a string"),
        ({"choise": "approve"}, 422, "choise"),
        ({"choice": "approve", "pause": "other"}, 404, 'no pause "other"'),
    ],
)
def test_a_bad_answer_is_explained_and_leaves_the_pause_open(api, start, answer, status, said):
    thread, run = start("review", thread_id="asked again and again")

    response = api.post(f"{thread}/answer", json=answer)

    assert (response.status_code, said in response.json()["detail"]) == (status, True)
    assert api.get(thread).json()["pending"] == run["pending"]


def test_state_is_replaced_or_reduced_and_each_edit_is_a_step(api, start):
    thread, _ = start("review")

    api.patch(f"{thread}/state", json={"updates": {"log": ["a"]}})
    edited = api.patch(f"{thread}/state", json={"updates": {"log": "b"}, "reduce": True}).json()

    assert (edited["state"]["log"], edited["status"]) == (["a", "b"], "paused")
    assert [step["kind"] for step in api.get(f"{thread}/history").json()["items"]][-2:] == ["edit", "edit"]
    assert api.patch(f"{thread}/state", json={"updates": {"lgo": []}}).status_code == 422


def test_history_comes_in_pages_with_state_on_request(api, start):
    thread, _ = start("count", {"up_to": 20})

    page = api.get(f"{thread}/history", params={"offset": 7, "limit": 2, "state": True}).json()

    assert page["total"] == 21
    assert [(step["step"], step["updates"], step["state"]["up_to"]) for step in page["items"]] == [
        (7, {"n": 7}, 20),
        (8, {"n": 8}, 20),
    ]
    assert api.get(f"{thread}/history").json()["items"][0]["state"] is None


def test_pages_of_history_in_any_order_follow_new_turns_and_a_reused_id(api, start):
    def page(offset):
        found = api.get(f"{thread}/history", params={"offset": offset, "limit": 2, "state": True}).json()
        return found["total"], [(step["step"], step["state"]["up_to"]) for step in found["items"]]

    thread, run = start("count", {"up_to": 3})
    assert [page(3), page(0), page(4)] == [(4, [(3, 3)]), (4, [(0, 3), (1, 3)]), (4, [])]

    start("count", {"up_to": 4}, thread_id=run["thread_id"])
    assert page(3) == (6, [(3, 3), (4, 4)])

    api.delete(thread)
    start("count", {"up_to": 2}, thread_id=run["thread_id"])
    assert page(0) == (3, [(0, 2), (1, 2)])


def test_a_fork_goes_on_from_its_step_without_paying_again(api, start):
    thread, run = start("review")

    forked = api.post(f"{thread}/fork", json={"step": 1, "updates": {"draft": "Mine."}})
    fork = forked.headers["location"].removeprefix("/api")

    assert (forked.status_code, forked.json()["status"]) == (201, "ready")
    assert api.post(f"{fork}/resume").json()["pending"][0]["data"]["edit"] == {"draft": "Mine."}
    costs, paid = api.get(f"{fork}/costs").json(), api.get(f"{thread}/costs").json()["total"]
    assert (costs["total"], costs["inherited"]["total"]) == (0, paid)
    assert paid > 0
    assert api.get("/threads", params={"parent": run["thread_id"]}).json()["total"] == 1
    assert api.post(f"{thread}/fork", json={"step": 99}).status_code == 404
    assert api.post(f"{thread}/fork", json={"step": 0, "thread_id": run["thread_id"]}).status_code == 409


def test_a_running_thread_refuses_changes_until_it_is_stopped(api, start, tmp_path):
    thread, _ = start("gate", {"gate": str(tmp_path / "never")}, wait=False)
    is_now(api, thread, "running")
    assert api.delete(thread).status_code == 409
    assert api.patch(f"{thread}/state", json={"updates": {"said": "x"}}).json()["type"] == "ThreadBusy"

    assert api.post(f"{thread}/stop").json()["status"] == "stopped"

    assert api.delete(thread).status_code == 204
    assert api.get(thread).status_code == 404


@pytest.mark.parametrize(("word", "status"), [("fail", "failed"), ("die", "crashed")])
def test_a_failure_is_the_threads_status_and_can_be_resumed(api, start, tmp_path, word, status):
    (gate := tmp_path / "gate").write_text(word, encoding="utf-8")
    thread, run = start("gate", {"gate": str(gate)})
    assert run["status"] == status

    gate.write_text("odd", encoding="utf-8")

    assert api.post(f"{thread}/resume").json()["state"]["said"] == "half a pair: \ud800"


def test_a_scripts_thread_is_answered_here(api, server):
    runner = load(server.folder / "flows/review.graph.yaml").compile(
        checkpointer=Store(server.folder / ".studio/studio.db")
    )
    runner.invoke(thread_id="from a script")

    assert (
        api.post("/threads/from a script/answer", json={"choice": "approve"}).json()["status"] == "completed"
    )


def test_a_graph_built_in_python_runs_but_is_not_run_by_being_read(api):
    assert api.get("/graphs/flows/built.py:graph").status_code == 409

    run = api.post("/threads", json={"graph": "flows/built.py:graph", "input": {"n": 21}}).json()

    assert run["state"] == {"n": 42}
    assert list(api.get("/graphs/flows/built.py:graph").json()["definition"]["nodes"]) == ["double"]


def test_any_id_can_be_reached_and_none_is_taken_for_a_route(api, start):
    for name in ("ids", "ids/history", "ids/7", "ids/100%2F?#&", "ids/数据 +"):
        start("count", thread_id=name)
        assert api.get(f"/threads/{quote(name, safe='')}").json()["thread_id"] == name

    assert api.get("/threads/ids/history").json()["total"] == 4
    assert api.get("/threads/ids/7").json()["thread_id"] == "ids/7"
    assert api.get("/threads/ids/7/history").json()["total"] == 4


def test_threads_are_listed_newest_first_with_filters(api, start):
    for graph, name in (("count", "listed 1"), ("review", "listed 2"), ("count", "listed 3")):
        start(graph, thread_id=name)

    def listed(**query):
        page = api.get("/threads", params={"search": "LISTED", **query}).json()
        return [each["thread_id"][-1] for each in page["items"]], page["total"]

    assert listed(limit=2) == (["3", "2"], 3)
    assert listed(offset=2) == (["1"], 3)
    assert listed(status=["paused", "failed"]) == (["2"], 1)
    assert listed(graph="flows/count.graph.yaml") == (["3", "1"], 2)
