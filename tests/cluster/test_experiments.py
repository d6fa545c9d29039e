"""An experiment whose cases and judges run on Temporal's workers."""

import asyncio

import yaml

from studio.service.evals import reading
from studio.service.evals.experiments import Evals
from studio.service.evals.files.reading import read_eval
from tests.cluster.deployment import PATIENCE


def test_workers_run_the_cases_and_their_judges_within_the_budget(staffed):
    case = {"answers": {"sign_off": "approve"}, "expected": "A confidential draft. Published."}
    data = {
        "graph": "review.graph.yaml",
        "cases": [{"name": topic, "input": {"topic": topic}, **case} for topic in ("tides", "moths")],
        "checks": {"same": "output == expected", "kind": {"judge": "judge", "rubric": "It is kind."}},
        "agents": {"judge": {"model": "scripted", "replies": [{"verdict": "pass"}]}},
    }
    (path := staffed.folder / "review.eval.yaml").write_text(yaml.safe_dump(data), encoding="utf-8")

    async def main():
        evals = Evals(staffed.cluster)
        stopped = await evals.wait(await evals.start(read_eval(path), budget="0.0001", concurrency=1))
        return stopped, await evals.wait(await evals.resume(stopped, budget=None))

    stopped, done = asyncio.run(asyncio.wait_for(main(), PATIENCE))

    assert (stopped.status, stopped.scored) == ("stopped", 0)
    assert (done.number, done.scored, done.passed) == (1, 2, True)
    for case in reading.cases(staffed.database, done):
        staffed.worker.says(f"{case.thread_id}: completed").says(f"{case.checks_thread_id}: completed")
    assert staffed.threads.inbox(settled=True) == []
