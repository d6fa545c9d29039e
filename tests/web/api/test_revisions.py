"""Over HTTP too, an answer counts only for what was shown."""


def test_an_answer_to_an_older_revision_is_a_conflict(api, start):
    thread, run = start("review")
    [shown] = run["pending"]

    [now] = api.patch(f"{thread}/state", json={"updates": {"draft": "Another."}}).json()["pending"]

    assert now == shown | {"revision": 2, "data": {"show": {}, "edit": {"draft": "Another."}}}
    listed = {each["id"]: each["revision"] for each in api.get("/pauses?limit=1000").json()["items"]}
    assert listed[shown["id"]] == 2
    assert '"revision":2' in api.get(f"{thread}/events").text
    refused = api.post(f"{thread}/answer", json={"choice": "approve", "revision": shown["revision"]})
    assert (refused.status_code, refused.json()["type"]) == (409, "Conflict")
    answered = api.post(f"{thread}/answer", json={"choice": "approve", "revision": 2})
    assert answered.json()["state"]["log"] == ["Another."]


def test_a_long_list_of_pauses_follows_answers_and_edits(api, start):
    thread, run = start("letters", {"items": list(range(300))})
    first, *others = run["pending"]

    answered = api.post(f"{thread}/answer", json={"choice": "approve", "pause": first["id"]}).json()
    edited = api.patch(f"{thread}/state", json={"updates": {"greeting": "Hi"}}).json()

    assert answered["pending"] == others
    assert len(others) == 299
    assert edited["pending"] == [
        each | {"revision": 2, "message": each["message"].replace("Hello", "Hi")} for each in others
    ]
    assert api.get(thread).json() == edited
