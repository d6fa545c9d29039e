"""The sample that answers questions about a folder."""

import json
from pathlib import Path

import pytest

from studio import RunFailed, Store, load
from tests.agents.graphs import says, scripted
from tests.agents.loopback import Loopback

GRAPH = Path(__file__).parents[2] / "samples" / "ask_documents" / "ask_documents.graph.yaml"


def runner_with(**agents):
    return load(GRAPH).compile(Store(":memory:"), agents=agents)


def asked(folder, question, reply="I do not know."):
    return runner_with(librarian=scripted(reply)).invoke({"folder": str(folder), **says(question)})


def test_it_answers_from_its_example_with_a_quote_and_takes_a_follow_up():
    runner = runner_with()
    assert load(GRAPH).validate() == []

    first = runner.invoke(thread_id="t").output
    second = runner.invoke(says("And on sale?"), thread_id="t").output

    assert "Sources:\n- [returns.md:5] How long you have: You can return an item within 30 days" in first
    assert "Sources:\n- [returns.md:10] Sale items: A sale item can be returned within 14 days" in second
    assert "Check this" not in first + second


def test_a_follow_up_is_searched_as_rewritten_and_earlier_passages_are_not_sent_again(tmp_path):
    (tmp_path / "bees.md").write_text("# Bees\n\nHoneybees live six weeks.\n")
    (tmp_path / "ants.txt").write_text("\n\nQueens of termites reach fifty years.\n")
    with Loopback() as server:
        server.will("Not long [bees.md:3].", "What age do termites reach?", "Fifty [ants.txt:3].")
        runner = runner_with(librarian=server.agent(), rewriter=server.agent())
        runner.invoke({"folder": str(tmp_path), **says("Do honeybees last?")}, thread_id="t")
        run = runner.invoke(says("And the white ones?"), thread_id="t")

    first, rewriting, second = (request.text for request in server.requests)
    assert "[bees.md:3] Bees: Honeybees live six weeks." in first and "Do honeybees last?" in rewriting
    assert "[ants.txt:3] Queens" in second and "six weeks" not in second
    assert run.output.endswith("- [ants.txt:3] Queens of termites reach fifty years.")
    assert "Queens" not in json.dumps(run.state["messages"])


def test_a_citation_of_what_the_model_was_not_given_is_flagged_also_in_the_chat(tmp_path):
    (tmp_path / "tea, green.md").write_text("Steep it for two minutes.")
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.7")

    run = asked(tmp_path, "How to steep?", "Briefly [tea, green.md:1, tea.md:9].")

    assert run.state["messages"][-1]["content"].startswith("Check this answer: it cites tea.md:9,")
    assert "Not searched: scan.pdf." in run.output and "- [tea, green.md:1] Steep" in run.output


@pytest.mark.parametrize(
    ("text", "encoding", "question"),
    [
        ("Das Café in Köln öffnet täglich um neun Uhr, außer an Feiertagen.", "cp1252", "Koln?"),
        ("Das Café in Köln öffnet um neun.", "utf-16", "cafe"),
        ("The shop opens at nine.", "utf-8-sig", 'NEAR("opening" AND *) -x: what\'s'),
        ("商店每天九点开门，节假日除外。", "utf-8", "几点开门？"),
    ],
)
def test_a_passage_is_found_however_it_was_saved_and_asked_for(tmp_path, text, encoding, question):
    (tmp_path / "notes" / ".git").mkdir(parents=True)
    (tmp_path / "notes" / ".git" / "hidden.txt").write_text(text, encoding="utf-8")
    (tmp_path / "notes" / "Hours.TXT").write_bytes(f"\r\n{text}\r\n".encode(encoding))
    (tmp_path / "other.md").write_text("Unrelated words.")

    assert asked(tmp_path, question).state["passages"] == [{"label": "notes/Hours.TXT:2", "text": text}]


def test_the_end_of_a_very_long_line_is_found(tmp_path):
    (tmp_path / "log.txt").write_text("filler " * 2000 + "zebra")

    (passage,) = asked(tmp_path, "zebra").state["passages"]
    assert passage["text"].endswith("filler zebra") and len(passage["text"]) <= 1201


@pytest.mark.parametrize(("name", "words"), [("nowhere", "There is no folder"), (".", "has no text")])
def test_a_folder_without_documents_is_named(tmp_path, name, words):
    with pytest.raises(RunFailed, match=words):
        asked(tmp_path / name, "Anything?")
