"""What a stored notification says. It is worked out at each attempt, so that no secret is stored."""

from __future__ import annotations

from urllib.parse import urlencode

from studio.graph.expressions.templates import template_names, templates_in
from studio.graph.files.from_data import make
from studio.graph.notify import Notify
from studio.runtime import versions
from studio.runtime.notify.request import Notification
from studio.secrets import redact
from studio.store import addresses, pause_links, pauses, rows
from studio.store.database import Connection, Database
from studio.store.outbox import Claim
from studio.text.wording import place

_MOST_CHARACTERS = 500  # of a question or a reason. With its escapes, that fits in a block of Slack's.


def contents_of(database: Database, claim: Claim) -> Notification:
    row, thread = claim.row, claim.thread
    with database.read() as connection:
        stored = rows.version(connection, row.version)[0]
        folder = (versions.home_of(database, connection, thread) / stored["file"]).parent
        message, origin = _message(connection, claim), addresses.best(connection)
    entry, link = make(Notify, stored["graph"]["notify"][row.entry]), ""
    if origin and row.pause is None:
        link = f"{origin}/run?{urlencode({'thread': thread.id})}"
    elif origin and row.pause and _reads_link(entry):
        with database.write() as connection:
            link = origin + pause_links.issue(connection, row.pause)
    values = {"event": row.event, "message": message, "link": link}
    return Notification(row.id, entry, folder, values | {"graph": thread.graph, "thread_id": thread.id})


def _reads_link(entry: Notify) -> bool:
    templates = templates_in([entry.url, entry.headers, entry.json_])
    return entry.json_ is None or any("link" in template_names(text) for text in templates)


def _message(connection: Connection, claim: Claim) -> str:
    row, thread = claim.row, claim.thread
    subject = f"{thread.name or thread.graph or 'A graph'} (thread {thread.id})"
    if row.pause is not None:
        record = pauses.find(connection, pause_id=row.pause)[0].data
        what = f'waits for an answer at "{place(record["path"], record["node"])}"'
        more = record["data"]["message"]
    else:
        what, more = row.event, (row.why or "").strip().partition("\n")[0]
    more = redact(more.strip())
    if len(more) > _MOST_CHARACTERS:
        more = f"{more[: _MOST_CHARACTERS - 3]}..."
    return f"{subject} {what}: {more}" if more else f"{subject} {what}."
