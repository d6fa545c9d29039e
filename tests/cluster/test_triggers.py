"""Schedules under Temporal, with workers in folders of their own and no server."""

from studio.store import listing
from tests.cluster.deployment import PATIENCE
from tests.live_server import until

GRAPH = """\
triggers: {tick: {cron: "* * * * * *", input: {at: time}}}
nodes: {work: {kind: set, values: {done: true}}}
edges: [{from: START, to: work}]
"""


def test_workers_fire_each_time_once_and_go_on_when_one_is_killed(site):
    def completed():
        return listing.summaries(site.database, listing.Filter(statuses=["completed"]), None, 0)

    workers = site.workers(2)
    for folder in site.root.glob("worker*"):
        (folder / "tick.graph.yaml").write_text(GRAPH, encoding="utf-8")
    until(lambda: len(completed()) >= 3, "three firings", PATIENCE)
    workers[0].kill()
    count = len(completed())
    until(lambda: len(completed()) >= count + 3, "three more", PATIENCE)

    threads = completed()
    assert {thread.via for thread in threads} == {"trigger tick"}
    assert len({site.threads.get(thread.thread_id).state["at"] for thread in threads}) == len(threads)
    workers[1].terminate()
    workers[1].ends(0)
