"""What must hold after the soak of two servers. Each check yields a sentence for every fault."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

PERIOD = 4  # seconds, of the schedule
TIME_TO_FIRE = 2  # seconds with a server up and no thread in the way, after which a time must have fired
STEPS = {"Hooked": ["sign_off", "later", "paid", "ship"], "Scheduled": ["briefly", "report"]}
EVENTS = {"Hooked": ["pause", "completed"], "Scheduled": ["completed"]}


@dataclass
class Thread:
    summary: object
    state: dict
    history: list

    @property
    def fired_for(self):
        return int(datetime.fromisoformat(self.state["time"]).timestamp())


def read(threads):
    """Oldest first."""
    return [
        Thread(each, threads.get(each.thread_id).state, threads.history(each.thread_id))
        for each in reversed(threads.summaries())
    ]


def _of(threads, name):
    return [each for each in threads if each.summary.name == name]


def of_webhook(threads, told, count):
    by_key = defaultdict(list)
    for thread in _of(threads, "Hooked"):
        by_key[thread.state["key"]].append(thread)
    for number in range(count):
        found = by_key[f"order {number}"]
        if len(found) != 1 or told[number] != {found[0].summary.thread_id}:
            yield f"Order {number} has {len(found)} threads, and its sender was told of {told[number]}."
        elif found[0].state["payments"] != [number]:
            yield f"Order {number} has the payments {found[0].state['payments']}."
        elif any(step.node == "later" and step.time < found[0].state["due"] for step in found[0].history):
            yield f"Order {number} ended its wait early."


def skipped(threads):
    times = {each.fired_for for each in _of(threads, "Scheduled")}
    return sorted(set(range(min(times), max(times), PERIOD)) - times)


def of_schedule(threads, outages):
    """A time may be skipped only if an unfinished thread or an outage kept it from firing until the next."""
    fired = _of(threads, "Scheduled")
    for time, count in Counter(each.fired_for for each in fired).items():
        if count > 1:
            yield f"The schedule fired {count} times for {time}."
    for earlier, later in pairwise(fired):
        if later.summary.created < earlier.history[-1].time:
            yield f"The firings for {earlier.fired_for} and {later.fired_for} overlap."
    blocked = [*outages, *((each.summary.created, each.summary.updated) for each in fired)]
    for time in skipped(threads):
        moments = (time + tenth / 10 for tenth in range(PERIOD * 10))
        free = sum(not any(start <= moment <= end for start, end in blocked) for moment in moments) / 10
        if free > TIME_TO_FIRE:
            yield f"The firing for {time} was lost, though nothing was in its way for {free} s."


def steps(threads):
    for thread in threads:
        summary = thread.summary
        stored = [step.node for step in thread.history[1:]]
        if summary.status != "completed" or stored != STEPS[summary.name]:
            yield f"{summary.thread_id} is {summary.status}, with the steps {stored}."


def notifications(threads, posted):
    """Each came at least once, and every repeat under the same id."""
    ids = defaultdict(set)
    for each in posted:
        ids[each.body["thread_id"], each.body["event"]].add(each.headers["Webhook-Id"])
    for summary in (thread.summary for thread in threads):
        for event in EVENTS[summary.name]:
            if (count := len(ids[summary.thread_id, event])) != 1:
                yield f"{summary.thread_id} posted {count} notifications of {event}."
