"""A folder's documents as passages, and a search of them by SQLite's full-text index."""

import os
import re
import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path

import chardet

from studio import InputError

SUFFIXES = (".md", ".markdown", ".txt", ".rst")
OTHER_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".htm", ".pptx", ".xlsx", ".csv")
MAX_BYTES = 20_000_000  # in all, since each question reads the folder anew
PASSAGE_LENGTH = 1200  # characters

_HEADING = re.compile(r"#{1,6} +(\S.*)")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


def read(folder):
    """The passages of all the documents, and the names of the documents that cannot be read."""
    passages, unread, size = [], [], 0
    for file in _documents(folder):
        name = file.relative_to(folder).as_posix()
        is_text = file.suffix.lower() in SUFFIXES
        if is_text and (size := size + file.stat().st_size) > MAX_BYTES:
            raise InputError(f"{folder} holds over {MAX_BYTES // 10**6} MB of text. Choose a part of it.")
        if not is_text or (text := _text(file)) is None:
            unread.append(name)
        else:
            passages += _passages(name, text)
    if not passages:
        raise InputError(f"{folder} has no text in {', '.join(SUFFIXES)} files. Save the documents as text.")
    return passages, unread


def _documents(folder):
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        for name in sorted(names):
            is_document = name[0] != "." and name.lower().endswith(SUFFIXES + OTHER_DOCUMENTS)
            if is_document and Path(here, name).is_file():
                yield Path(here, name)


def _text(file):
    try:
        content = file.read_bytes()
        encoding = chardet.detect(content, max_bytes=len(content) + 1, compat_names=False)["encoding"]
        return encoding and unicodedata.normalize("NFC", content.decode(encoding))
    except (OSError, UnicodeError):
        return None


def _passages(name, text):
    """Runs of paragraphs under one heading. Each is labelled with its file and its first line."""
    passages, heading, is_open = [], "", False
    in_code = False
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        in_code ^= line.lstrip().startswith("```")
        if not in_code and (found := _HEADING.fullmatch(line)):
            heading, is_open = f"{found[1].strip()}: ", False
        elif not line.strip():
            is_open = is_open and len(passages[-1]["text"]) < PASSAGE_LENGTH // 4
        elif is_open and len(passages[-1]["text"]) + len(line) <= PASSAGE_LENGTH:
            passages[-1]["text"] += f"\n{line}"
        else:
            pieces = re.findall(rf".{{1,{PASSAGE_LENGTH}}}(?:\s+|$)|.{{{PASSAGE_LENGTH}}}", line)
            passages += [{"label": f"{name}:{number}", "text": heading + piece} for piece in pieces]
            is_open = True
    return passages


def best(passages, question, count):
    """The passages that match the question's words best, by BM25."""
    words = dict.fromkeys(re.findall(r"[^\s\"'’\0]+", _spaced(unicodedata.normalize("NFC", question))))
    if not words:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE passages USING fts5(text, content='', tokenize='porter')")
        rows = (
            (at, _spaced(f"{each['label'].rpartition('.')[0]} {each['text']}"))
            for at, each in enumerate(passages)
        )
        index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", rows)
        query = " OR ".join(f'"{word}"' for word in words)  # quoted, so that no word is an operator
        found = index.execute("SELECT rowid FROM passages(?) ORDER BY rank LIMIT ?", (query, count))
        return [passages[at] for (at,) in found]


def _spaced(text):
    """Scripts without spaces between words are searched by pairs of characters."""

    def pairs(run):
        return f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} "

    return _UNSPACED.sub(pairs, text.encode(errors="replace").decode())  # SQLite takes only valid text
