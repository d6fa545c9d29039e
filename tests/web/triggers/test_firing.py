"""Schedules, on two servers that share a database."""

from datetime import datetime
from time import time

from tests.live_server import until

EVERY_SECOND = '{cron: "* * * * * *", timezone: Asia/Kolkata, input: {at: time}}'
ASK = "{kind: approval, message: Go on}"


def times(site, name):
    texts = [site.studio.threads.get(thread.thread_id).state["at"] for thread in site.threads(name)]
    assert all(text.endswith("+05:30") for text in texts)
    return [datetime.fromisoformat(text).timestamp() for text in texts]


def after(site, name, count):
    until(lambda: len(site.threads(name)) >= count, f"{count} firings")


def has(site, name, outcome, graph=None):
    """The latest firing with this outcome, once there is one."""
    return until(lambda: [f for f in site.standing(name, graph).firings if f.outcome == outcome], outcome)[0]


def test_each_time_fires_once_across_a_kill_and_of_the_missed_only_the_latest(site):
    made = time()
    site.write("tick", EVERY_SECOND)
    after(site, "tick", 3)
    for server in site.servers:
        server.kill()
    count, killed = len(site.threads("tick")), time()
    until(lambda: time() > killed + 3)
    site.write("tick", EVERY_SECOND, more="oops: [")  # so only the store knows of the schedule
    for server in site.servers:
        server.start()
    until(lambda: "cannot fire until its file is mended" in site.servers[0].log)
    site.write("tick", EVERY_SECOND)
    after(site, "tick", count + 3)
    site.write("tick", EVERY_SECOND.replace("{cron", "{enabled: false, cron"))

    fired = times(site, "tick")
    assert fired == sorted(set(fired))
    assert (fired[0] > made, fired[count] >= int(killed + 3)) == (True, True)
    assert 'Trigger "go" (tick.graph.yaml), ' in "".join(server.log for server in site.servers)
    assert "skipped. No server or worker" in "".join(server.log for server in site.servers)


def test_a_schedule_waits_for_its_last_thread_and_says_so(site):
    file = site.write("ask", EVERY_SECOND, ASK)
    after(site, "ask", 1)
    first = site.threads("ask")[0].thread_id
    site.becomes(first, "paused")
    until(lambda: any(f.outcome == "skipped" and "paused" in f.why for f in site.standing("ask").firings))
    held = has(site, "ask", "held")
    assert (held.thread_id, len(site.threads("ask"))) == (first, 1)

    site.api("POST", f"/threads/{first}/answer", choice="approve")
    after(site, "ask", 2)
    assert times(site, "ask")[1] >= held.time
    file.unlink()


def test_a_firing_outlasts_a_broken_file(site):
    site.write("mend", EVERY_SECOND)
    after(site, "mend", 1)
    graph = site.studio.project.read_graph("mend.graph.yaml")
    for mistake in ({"trigger": EVERY_SECOND, "more": "oops: ["}, {"trigger": '{cron: "* * *"}'}):
        site.write("mend", **mistake)
        until(lambda: "mend.graph.yaml:" in has(site, "mend", "held", graph).why)
        count, file = len(site.threads("mend")), site.write("mend", EVERY_SECOND)
        after(site, "mend", count + 1)
    file.unlink()


def test_a_changed_schedule_does_not_fire_for_the_past(site):
    site.write("change", '{cron: "0 0 29 2 *"}')
    until(lambda: site.standing("change").is_served)
    served = time()
    until(lambda: time() > served + 2)
    changed, file = time(), site.write("change", EVERY_SECOND)
    after(site, "change", 1)
    assert times(site, "change")[0] > changed
    assert all((firing.since or firing.time) > changed for firing in site.standing("change").firings)
    file.unlink()


def test_an_input_that_cannot_be_made_is_a_failed_firing(site):
    file = site.write("unfit", '{cron: "* * * * * *", input: {n: int(time)}}')
    assert 'The input "n"' in has(site, "unfit", "failed").why
    assert site.threads("unfit") == []
    file.unlink()
