"""The graph's nodes. Each takes the state and returns what it changes."""

import re
from pathlib import Path

import library

from studio import InputError

PASSAGES = 6
_BRACKETED = re.compile(r"\[([^\[\]\n]*\.(?:md|markdown|txt|rst):\d+[^\[\]\n]*)\]", re.IGNORECASE)


def search(state, ctx):
    """Find the passages that best match the question."""
    questions = [message["content"] for message in state["messages"] if message["role"] == "user"]
    if not questions:
        raise InputError('Ask a question, as in messages: [{"role": "user", "content": "..."}].')
    passages, unread = library.read(_find(state["folder"] or "", ctx.folder))
    best = library.best(passages, f"{questions[-1]} {state['query']}", PASSAGES)
    return {"passages": best, "unread": unread}


def _find(path, here):
    given = Path(path.strip().strip("\"'")).expanduser()  # "Copy as path" adds quotes
    project = [folder for folder in (here, *here.parents) if (folder / ".studio").is_dir()][:1]
    for start in (here, *project, Path.cwd()):
        if path.strip() and (start / given).is_dir():
            return (start / given).resolve()
    raise InputError(f'There is no folder "{path}". Set folder to the one that holds your documents.')


def check_citations(state):
    """Quote what the reply cites, and warn of any citation that the model was not given."""
    reply = state["reply"]
    given = {passage["label"]: passage["text"] for passage in reversed(state["passages"])}
    groups = _BRACKETED.findall(reply)
    labels = dict.fromkeys(label for group in groups for label in re.split(r"(?<=\d)[,;] *", group))
    notes = []
    if unknown := [label for label in labels if label not in given]:
        notes.append(f"Check this answer: it cites {_listed(unknown)}, which this search did not find.")
    if state["unread"]:
        notes.append(f"Not searched: {_listed(state['unread'])}.")
    cited = [label for label in labels if label in given]
    title, shown = ("Sources", cited) if cited else ("Closest passages", list(given)[::-1][:3])
    quotes = [f"- [{label}] {_shortened(given[label])}" for label in shown]
    sources = ["\n".join([f"{title}:", *quotes])] if quotes else []
    update = {"result": "\n\n".join([reply, *notes, *sources])}
    return update | ({"messages": [{"role": "assistant", "content": notes[0]}]} if unknown else {})


def _listed(names):
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _shortened(text):
    line = " ".join(text.split())
    return line if len(line) <= 240 else f"{line[:240]}…"
