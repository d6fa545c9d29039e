"""The graph file that the tests of reading, editing and saving share."""

from pathlib import Path

from studio.graph.files.graph_file import parse_graph

TEXT = Path(__file__).with_name("review.graph.yaml").read_text(encoding="utf-8")
STEPS = "def grade(state):\n    return {'score': 1}\n\n\ndef publish(state):\n    return {}\n"


def graph_of(text=TEXT, file=None):
    return parse_graph(text, file)[0]


def write_review(folder):
    (folder / "steps.py").write_text(STEPS, encoding="utf-8")
    (file := folder / "review.graph.yaml").write_bytes(TEXT.encode())
    return file
