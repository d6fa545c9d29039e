"""A trigger's firings in words, for its card and its form."""

from __future__ import annotations

from datetime import datetime
from time import time
from typing import Literal, TypedDict
from zoneinfo import ZoneInfo

from studio.graph.schedules import zone_of
from studio.graph.triggers import Trigger
from studio.service.triggers.standing import Standing
from studio.store.triggers import Firing
from studio.web.addresses import run_address
from studio.web.figures import ago

_OUTCOMES = {
    "held": "Waiting",
    "skipped": "Skipped",
    "failed": "Failed",
    "refused": "Refused",
    "repeated": "Repeated",
}
_LONGEST = 400


class Fact(TypedDict):
    label: str
    text: str
    tone: Literal["plain", "warning", "danger"]
    link: str | None


def day_and_time(moment: float, zone: ZoneInfo) -> str:
    """Such as `Fri 1 Jan, 02:00`, with the year and the seconds only where they say something."""
    then = datetime.fromtimestamp(moment, zone)
    year = f" {then.year}" if moment - time() > 300 * 86_400 else ""
    return f"{then:%a} {then.day} {then:%b}{year}, {then:%H:%M}" + (f":{then:%S}" if then.second else "")


def card_facts(trigger: Trigger, standing: Standing) -> list[Fact]:
    upcoming = Fact(label="Next", text=_next(trigger, standing), tone="plain", link=None)
    if standing.last is None:
        return [upcoming, Fact(label="Last", text="Never fired", tone="plain", link=None)]
    last = firing_fact(standing.last, standing)
    return [upcoming, {**last, "label": "Last"}]


def firing_fact(firing: Firing, standing: Standing) -> Fact:
    """It links to the run that it started, or that it met."""
    status, when = standing.statuses.get(firing.thread_id or ""), ago(firing.time)
    link = run_address(firing.thread_id) if firing.thread_id and status else None
    if firing.outcome == "started":
        text = f"{when.capitalize()} · {status or 'its run was deleted'}"
        is_bad = status in ("failed", "crashed")
    else:
        text = f"{_OUTCOMES[firing.outcome]} {when}" + (f": {firing.why}" if firing.why else "")
        is_bad = firing.outcome in ("failed", "refused")
    is_late = firing.outcome in ("held", "skipped")
    tone: Literal["plain", "warning", "danger"] = "danger" if is_bad else "warning" if is_late else "plain"
    return Fact(label="", text=text[:_LONGEST], tone=tone, link=link)


def _next(trigger: Trigger, standing: Standing) -> str:
    if not trigger.enabled:
        return "Not while it is off"
    if trigger.kind == "webhook":
        when = "On a request"
    elif standing.next is None:
        return "Not until it is mended"
    else:
        when = day_and_time(standing.next, zone_of(trigger.timezone))
    return when if standing.is_served else f"{when} · if served"
