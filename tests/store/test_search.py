"""Searching threads ignores case in every script, and takes no character for a pattern."""

from unicodedata import normalize

from studio import START, StateGraph
from studio.store.listing import Filter

FOUND = {
    "Überprüfung": ["überprüfung", "ÜBERPRÜFUNG", normalize("NFD", "über")],
    "Заказ 7": ["заказ", "КАЗ 7"],
    "ΟΔΟΣ": ["οδος", "οδοσ"],
    "Straße": ["STRASSE", "straße"],
    "MASSE": ["maße"],
    "İzmir": ["izmir", "İZMİR"],
    normalize("NFD", "Café"): ["CAFÉ"],
    "100% [a-z]_(x)\\.*": ["%", "[a-z]", "_(X", "\\.*"],
    "𐐀": ["𐐨"],
}


def test_case_is_ignored_outside_ascii_too(store, threads):
    runner = StateGraph().add_node("a", kind="set").add_edge(START, "a").compile(checkpointer=store)
    for name in FOUND:
        runner.invoke(thread_id=name)

    def found(text):
        return [thread.thread_id for thread in threads.summaries(Filter(text=text))]

    for name, texts in FOUND.items():
        for text in texts:
            assert found(text) == [name], text
    for text in ("uber", "^", "$", "***", "(?i)", "\0", "\ud800", "\n", "ü" * 1000, "ü" * 50_000):
        assert found(text) == [], text
