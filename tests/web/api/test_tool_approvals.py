"""A round of tool approvals over HTTP."""

import httpx

from tests.agents.tooling import REFUNDS, STEPS, refunds_in
from tests.live_server import PATIENCE, Server


def test_a_round_is_answered_with_a_checked_edit(tmp_path):
    (tmp_path / "refunds.graph.yaml").write_text(REFUNDS, encoding="utf-8")
    (tmp_path / "refunds.py").write_text(STEPS, encoding="utf-8")
    with (
        Server(tmp_path) as server,
        httpx.Client(
            base_url=f"{server.url}/api", headers=server.headers, trust_env=False, timeout=PATIENCE
        ) as api,
    ):
        pending = api.post("/threads", json={"graph": "refunds.graph.yaml", "thread_id": "t"}).json()[
            "pending"
        ]

        def approve(**more):
            return api.post("/threads/t/answer", json={"choice": "approve", **more})

        refused = approve(updates={"amount": 0})
        assert (refused.status_code, "minimum of 0" in refused.json()["detail"]) == (422, True)
        assert approve(updates={"amount": 60}).json()["pending"] == pending[1:]
        assert approve().json()["status"] == "completed"
    assert refunds_in(tmp_path) == {1: "20.0 ''", 2: "60.0 ''", 3: "900.0 ''"}
