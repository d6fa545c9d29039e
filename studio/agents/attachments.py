"""The files of a conversation, read from the store and made ready for a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil

from studio.agents.exchange import PDF, Attachment, Message, key_of
from studio.agents.failures import FileRefused
from studio.agents.tools.results import MAX_RESULT
from studio.documents import pages
from studio.documents.formats import is_pdf
from studio.engine.background import call_off_loop
from studio.engine.node_api import NodeAttempt
from studio.errors import InputError
from studio.graph.file_values import FileValue
from studio.text.decoding import decode_data

PIXELS_PER_TOKEN = 750
PAGE_TOKENS = 1_600  # also the most for an image, since providers scale a large one down
MAX_TEXT_BYTES = 4_000_000  # about a million tokens
MAX_BYTES = 200_000_000  # of the files in one request, which is more than any provider takes

_TEXT_TYPES = ("json", "jsonl", "ndjson", "xml", "yaml", "toml", "javascript", "sql", "sh")


class ConversationFiles:
    """Reads each file once for all the requests of an agent's loop.

    A file that only a tool gave is no reason to fail. If it cannot be sent, the model is told why.
    """

    def __init__(self, attempt: NodeAttempt) -> None:
        self._attempt = attempt
        self._read: dict[tuple[str, str], Attachment] = {}

    async def of(self, messages: Sequence[Message]) -> dict[tuple[str, str], Attachment]:
        given = {key_of(file) for message, file in _files(messages) if message["role"] != "tool"}
        for _, file in _files(messages):
            if (key := key_of(file)) in self._read:
                continue
            try:
                self._check_room(file)
                self._read[key] = await call_off_loop(self._attachment, file, key in given)
            except (FileRefused, InputError) as error:
                if key in given:
                    raise
                self._read[key] = self.left_out(file, str(error))
        return dict(self._read)

    def left_out(self, file: FileValue, why: str) -> Attachment:
        message = f'The model was not shown "{file["name"]}", which a tool gave. {why}'
        self._attempt.emit("warning", {"message": message})
        return Attachment(file, text=f'[The file "{file["name"]}" cannot be shown to you.]')

    def _check_room(self, file: FileValue) -> None:
        if file["size"] + sum(len(each.data) for each in self._read.values()) > MAX_BYTES:
            raise FileRefused(
                f'With "{file["name"]}", the files of this conversation are over {MAX_BYTES // 10**6} MB. '
                "Attach fewer at a time, or set `keep` on the messages channel."
            )

    def _attachment(self, file: FileValue, is_given: bool) -> Attachment:
        data, media_type = self._attempt.files.read(file), file["media_type"].partition(";")[0].lower()
        subtype = media_type.replace("+", "/").replace("-", "/").rpartition("/")[2]
        if media_type.startswith("text/") or subtype in _TEXT_TYPES:
            text = _text(file, data, MAX_TEXT_BYTES if is_given else MAX_RESULT)
            return Attachment(file, text=f'<file name="{file["name"]}">\n{text}\n</file>', is_given=is_given)
        if media_type != PDF and not media_type.startswith("image/"):
            raise FileRefused(
                f'"{file["name"]}" cannot be attached, since a model is sent only images, PDFs and plain '
                "text. Get its text with an `extract` node, and put that in the prompt."
            )
        if is_pdf(data):
            count = pages.page_count(data, file)
            return Attachment(file, "", data, PDF, count, count * PAGE_TOKENS, is_given)
        data, media_type, width, height = pages.picture_for_model(data, file)
        tokens = min(ceil(width * height / PIXELS_PER_TOKEN), PAGE_TOKENS)
        return Attachment(file, "", data, media_type, 0, tokens, is_given)


def _files(messages: Sequence[Message]) -> Iterator[tuple[Message, FileValue]]:
    for message in messages:
        if isinstance(message["content"], list):
            yield from ((message, part["file"]) for part in message["content"] if part["type"] == "file")


def _text(file: FileValue, data: bytes, most: int) -> str:
    if len(data) > most:
        raise FileRefused(
            f'"{file["name"]}" has {len(data):,} bytes of text, and the most for a model is {most:,}. '
            "Get its text with an `extract` node, and send a part at a time."
        )
    try:
        return decode_data(data, file["name"]).text
    except InputError:
        raise FileRefused(f'"{file["name"]}" cannot be read as text. Save it as UTF-8.') from None
