"""The messages of a conversation, as its end user sees them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nicegui import ui

from studio.engine.parts import text_of
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.service.replies.conversation import opening
from studio.service.replies.intake import Intake
from studio.service.replies.turn import Turn
from studio.store.codec import plain
from studio.web.files.chip import file_chips
from studio.web.kit import IconButton, Text, stack
from studio.web.kit.markdown import Markdown
from studio.web.records.readable import show_readable

_COPY = """async ({ currentTarget: button }) => {
  const reply = button.parentElement.querySelector(".s-talk-reply");
  // Only a secure page has the clipboard. Elsewhere, the selection is ready to be copied.
  if (!navigator.clipboard) return getSelection().selectAllChildren(reply);
  await navigator.clipboard.writeText(reply.innerText);
  button.dataset.icon = "check";
  setTimeout(() => (button.dataset.icon = "content_copy"), 1500);
}"""


class Line(NamedTuple):
    role: Literal["greeting", "user", "assistant"]
    text: str = ""
    files: Sequence[FileValue] = ()
    data: Json = None  # a reply that is no text, such as a record
    note: str = ""


def greeting(intake: Intake) -> dict[str, Line]:
    """What the graph opens with. Messages among which the user has some are examples for the model."""
    messages = opening(intake.graph.state[intake.conversation]) if intake.conversation else []
    said = [each for each in messages if isinstance(each, dict)]
    if any(each.get("role") not in ("system", "developer", "assistant") for each in said):
        return {}
    texts = (text_of(each.get("content")) for each in said if each["role"] == "assistant")
    return {f"greeting {index}": Line("greeting", text) for index, text in enumerate(texts) if text}


def lines_of(turns: Sequence[Turn]) -> dict[str, Line]:
    lines = {}
    for turn in turns:
        if turn.said or turn.files:
            note = "Not answered, and left out of the conversation." if turn.status == "discarded" else ""
            lines[f"said {turn.after}"] = Line("user", turn.said, turn.files, note=note)
        if turn.status == "completed":
            lines[f"reply {turn.after}"] = _reply(turn)
    return lines


def _reply(turn: Turn) -> Line:
    if isinstance(turn.output, dict | list) and turn.output and not _is_message(turn.output):
        return Line("assistant", data=turn.output)
    if turn.text or turn.reply_files:
        return Line("assistant", turn.text, turn.reply_files)
    return Line("assistant", note="There is no reply to this message.")


def _is_message(output: Json) -> bool:
    return isinstance(output, dict) and {"role", "content"} <= output.keys()


def draw_line(line: Line) -> ui.element:
    is_users = line.role == "user"
    with stack("s-talk-line", data_role=line.role, data_dropped=True if line.note else None) as element:
        Text("You said:" if is_users else "Reply:", "s-unseen", tag="h3")
        if is_users:
            _draw_files(line.files)
            if line.text:
                Text(plain(line.text), "s-talk-said s-wrap", dir="auto")
        elif line.data is not None:
            with stack("s-talk-reply"):
                show_readable(line.data)
        else:
            if line.text:
                Markdown(plain(line.text), "s-talk-reply").props["dir"] = "auto"
            _draw_files(line.files)
            if line.text and line.role != "greeting":
                IconButton("Copy this reply", "content_copy").classes("s-small").on("click", js_handler=_COPY)
        if line.note:
            Text(line.note, "s-muted s-small")
    return element


def _draw_files(files: Sequence[FileValue]) -> None:
    if files:
        file_chips(files, thumbnails=True)
