"""A channel's schema holds on every route that writes to the state."""

import pytest

from tests.records import INVOICES, invoice


@pytest.fixture
def graph(server):
    path = server.folder / "flows/invoices.graph.yaml"
    path.write_text(INVOICES, encoding="utf-8")
    yield "flows/invoices.graph.yaml"
    path.unlink()


def test_a_record_that_does_not_fit_is_refused_and_nothing_changes(api, start, graph):
    address, _ = start("invoices", {"invoice": invoice()})
    before, threads = api.get(address).json(), api.get("/threads").json()
    bad = {"invoice": invoice(date="31/31/26")}

    refusals = [
        api.post("/threads", json={"graph": graph, "input": bad}),
        api.post(f"{address}/answer", json={"choice": "approve", "updates": bad}),
        api.patch(f"{address}/state", json={"updates": bad}),
        api.patch(f"{address}/state", json={"updates": bad, "reduce": True}),
        api.post(f"{address}/fork", json={"step": 0, "updates": bad}),
    ]

    assert [(each.status_code, "Date must be a date" in each.text) for each in refusals] == [(422, True)] * 5
    assert (api.get(address).json(), api.get("/threads").json()) == (before, threads)
    good = {"invoice": invoice(date="2026-12-31")}
    done = api.post(f"{address}/answer", json={"choice": "approve", "updates": good}).json()
    assert (done["status"], done["state"]["invoice"]) == ("completed", good["invoice"])
