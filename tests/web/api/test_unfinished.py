"""`if_unfinished` over HTTP, with the server's workers as the drivers."""

from tests.web.api.test_threads import is_now


def test_input_during_an_approval_is_refused_queued_or_takes_its_place(api, start):
    thread, run = start("review")
    [pause], name = run["pending"], run["thread_id"]
    body = {"graph": "flows/review.graph.yaml", "thread_id": name, "input": {"topic": "news"}}
    for more, said in (({}, '"queue"'), ({"if_unfinished": "wait"}, "if_unfinished")):
        refusal = api.post("/threads", json=body | more)
        assert refusal.status_code == 422 and said in refusal.json()["detail"]

    run = start("review", {"topic": "news"}, thread_id=name, if_unfinished="queue")[1]
    assert (run["pending"], run["queued"]) == ([pause], [{"topic": "news"}])

    run = start("review", {"topic": "moons"}, thread_id=name, if_unfinished="discard")[1]
    assert (run["state"]["topic"], run["queued"]) == ("moons", [{"topic": "news"}])
    late = api.post(f"{thread}/answer", json={"pause": pause["id"], "choice": "approve"})
    assert late.status_code == 409 and "withdrawn" in late.text
    steps = api.get(f"{thread}/history?offset=1").json()["items"]
    assert [step["discarded"] for step in steps] == [True, False, False]

    run = api.post(f"{thread}/answer", json={"choice": "approve"}).json()
    assert (run["status"], run["state"]["topic"], run["queued"]) == ("paused", "news", [])


def test_a_worker_takes_what_was_queued_while_it_ran_even_after_it_has_died(api, start, tmp_path):
    gates = [tmp_path / name for name in "abc"]
    thread, run = start("gate", {"gate": str(gates[0])}, wait=False)
    more = {"thread_id": run["thread_id"], "if_unfinished": "queue"}
    is_now(api, thread, "running")
    body = {"graph": "flows/gate.graph.yaml", "input": {"gate": str(gates[1])}, **more}
    assert api.post("/threads", json=body | {"if_unfinished": "discard"}).status_code == 409
    accepted = api.post("/threads", json=body | {"wait": False})
    assert (accepted.status_code, accepted.json()["queued"]) == (202, [body["input"]])
    for gate, word in reversed(list(zip(gates, ("first", "die", "third"), strict=True))):
        gate.write_text(word, encoding="utf-8")
    is_now(api, thread, "crashed")
    gates[1].write_text("second", encoding="utf-8")

    assert start("gate", {"gate": str(gates[2])}, **more)[1]["status"] == "completed"

    steps = api.get(f"{thread}/history").json()["items"]
    assert [step["updates"]["said"] for step in steps[1::2]] == ["first", "second", "third"]
