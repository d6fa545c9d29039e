"""The files of a conversation, read from the store and made ready for a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from studio.agents.exchange import PDF, Attachment, Message, key_of
from studio.agents.failures import FileRefused
from studio.agents.tools.results import MAX_RESULT
from studio.documents import pages
from studio.documents.formats import format_of, named_format
from studio.engine.background import call_off_loop
from studio.engine.node_api import NodeAttempt
from studio.errors import InputError
from studio.graph.file_values import FileValue
from studio.text.decoding import decode_data

PIXELS_PER_TOKEN = 750
PAGE_TOKENS = 1_600  # also the most for an image, since providers scale a large one down
MAX_TEXT_BYTES = 4_000_000  # about a million tokens
MAX_PICTURES = 100  # from one file
MAX_BYTES = 200_000_000  # of the files in one request, which is more than any provider takes

_TIFF = (b"II", b"MM")  # the one kind of image that has pages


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
        data, name = self._attempt.files.read(file), file["name"]
        found, named = format_of(data, name), named_format(name)
        if found in ("html", "other") and named in ("html", "other") and _may_be_text(file["media_type"]):
            text = _text(file, data, MAX_TEXT_BYTES if is_given else MAX_RESULT)
            return Attachment(file, text=f'<file name="{name}">\n{text}\n</file>', is_given=is_given)
        if found in ("office", "html", "other") and named not in ("pdf", "image"):
            raise _of_another_kind(file)
        if found == "pdf":
            count = pages.page_count(data, file)
            return Attachment(file, "", data, PDF, count, count * PAGE_TOKENS, is_given)
        count = pages.page_count(data, file) if data.startswith(_TIFF) else 1
        if count > MAX_PICTURES:
            raise FileRefused(
                f'"{name}" has {count:,} pages, and an image is sent with at most {MAX_PICTURES}. '
                "Split it, or save it as a PDF."
            )
        first, *more = (_picture(file, data, page, is_given) for page in range(1, count + 1))
        return replace(first, more=more)


def _picture(file: FileValue, data: bytes, page: int, is_given: bool) -> Attachment:
    data, media_type, width, height = pages.picture_for_model(data, file, page)
    tokens = min(ceil(width * height / PIXELS_PER_TOKEN), PAGE_TOKENS)
    return Attachment(file, "", data, media_type, 0, tokens, is_given)


def _may_be_text(media_type: str) -> bool:
    """Many kinds of text, such as logs and YAML, have no type that is known."""
    return not media_type.startswith(("audio/", "video/", "font/", "image/")) or media_type.endswith("+xml")


def _of_another_kind(file: FileValue) -> FileRefused:
    return FileRefused(
        f'"{file["name"]}" cannot be attached, since a model is sent only images, PDFs and plain text. '
        "Get its text with an `extract` node, and put that in the prompt."
    )


def _files(messages: Sequence[Message]) -> Iterator[tuple[Message, FileValue]]:
    for message in messages:
        if isinstance(message["content"], list):
            yield from ((message, part["file"]) for part in message["content"] if part["type"] == "file")


def _text(file: FileValue, data: bytes, most: int) -> str:
    if b"\0\0\0\0" in data:  # which no encoding of text has
        raise _of_another_kind(file)
    if len(data) > most:
        raise FileRefused(
            f'"{file["name"]}" has {len(data):,} bytes of text, and the most for a model is {most:,}. '
            "Get its text with an `extract` node, and send a part at a time."
        )
    try:
        return decode_data(data, file["name"]).text
    except InputError:
        if not file["media_type"].startswith("text/"):
            raise _of_another_kind(file) from None
        raise FileRefused(f'"{file["name"]}" cannot be read as text. Save it as UTF-8.') from None
