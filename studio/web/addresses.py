"""The URLs of the pages of a run, a batch, an eval and a chat."""

from __future__ import annotations

from urllib.parse import quote, urlencode


def run_address(thread_id: str, step: int | None = None) -> str:
    """The URL of a run. It opens on its graph's page or, with no such file, on the graph that it ran."""
    return "/run?" + urlencode({"thread": thread_id} | ({} if step is None else {"step": str(step)}))


def batch_address(name: str, status: str = "") -> str:
    return "/batch?" + urlencode({"name": name} | ({"status": status} if status else {}))


def new_batch_address(graph: str = "") -> str:
    return "/batches/new" + (f"?{urlencode({'graph': graph})}" if graph else "")


def review_address(batch: str) -> str:
    """The URL of what waits for a person in a batch. It opens on the first pause."""
    return "/approvals?" + urlencode({"batch": batch})


def eval_address(path: str, case: str | None = None) -> str:
    """The URL of the eval file at `path`, relative to the project folder."""
    return f"/evals/{quote(path)}" + (f"?{urlencode({'case': case})}" if case else "")


def evals_address(graph: str) -> str:
    """The URL of the list of a graph's evals."""
    return "/evals?" + urlencode({"graph": graph})


def chat_address(graph: str, conversation: str | None = None) -> str:
    """The URL at which end users chat with a graph: in a new conversation, or in the thread with that id."""
    query = f"?{urlencode({'conversation': conversation})}" if conversation else ""
    return f"/chat/{quote(graph, safe='/:')}{query}"
