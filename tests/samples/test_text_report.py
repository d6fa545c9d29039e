"""The sample that reports on a text. The figures here were counted from the texts, not taken from a run."""

import shutil
from pathlib import Path

import httpx2
import pytest

from studio import RunFailed, Store, load
from tests.live_server import Server

SAMPLE = Path(__file__).parents[2] / "samples" / "text_report"

# 3 sentences and 20 words. All have one syllable but "garden" (2), "little" (2) and "animal" (3): 24.
EASY = "The cat sat on the mat. The cat sat in the garden!\n\nIs Mr Fox's little pet an animal shop?"
# 1 sentence and 9 words, of 6, 6, 2, 4, 1, 4, 1, 5 and 5 syllables: 34.
HARD = "Organizational responsibility demands comprehensive and systematic staff documentation immediately."


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path / "text_report")
    monkeypatch.chdir(tmp_path)
    return tmp_path.resolve()


@pytest.fixture
def runner(folder):
    with Store(":memory:") as store:
        yield load("text_report/text_report.graph.yaml").compile(checkpointer=store)


@pytest.fixture
def measure(runner, folder):
    def measuring(content, name="notes.md", **given):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return runner.invoke({"path": name, **given}, thread_id="t")

    return measuring


def test_with_no_input_it_reports_on_its_example(runner, folder):
    run = runner.invoke(thread_id="t")
    assert (run.status, list(folder.glob("*.md"))) == ("paused", [])

    assert runner.answer("t", "approve").output == str(folder / "example.report.md")
    report = (folder / "example.report.md").read_text(encoding="utf-8")
    assert '"in order to facilitate": 3 times' in report
    assert "Sentences to rewrite first" in report


def test_an_easy_text_is_measured_and_needs_no_rewriting(measure):
    state = measure(EASY).state

    assert state["length"] == {"words": 20, "sentences": 3, "paragraphs": 2}
    assert state["readability"] == {"ease": 98.5, "grade": 1.2}
    assert state["repeats"] == [{"phrase": "the cat sat", "times": 2}]
    assert "rewrite" not in state["report"]


def test_a_hard_text_takes_the_other_route(measure):
    state = measure(f"Go home. {HARD}").state

    # 11 words, 2 sentences, 36 syllables
    assert state["readability"] == {"ease": -75.6, "grade": 25.2}
    assert state["hard_sentences"] == [{"text": HARD, "words": 9, "ease": -121.9}]


def test_abbreviations_and_decimals_end_no_sentence(measure):
    text = 'Dr. J. Watt paid 1,250.50 for it, e.g. on Monday. "Why?" she asked. It\'s well-made… Yes'

    assert measure(text).state["length"] == {"words": 16, "sentences": 4, "paragraphs": 1}


def test_only_the_longest_form_of_a_repeat_is_named(measure):
    text = (
        "We ship on Friday night. They ship on Friday night too. It is a dog. It is a cat. Ship. On. Friday."
    )

    assert measure(text).state["repeats"] == [{"phrase": "ship on friday night", "times": 2}]


def test_markdown_syntax_and_code_are_not_prose(measure):
    marked = (
        "---\ntitle: Not prose\n---\n# A heading\n\n"
        "> The **cat** sat on [the mat](https://example.com/a.b). The cat `x = 1` sat\n> in the _garden_!\n\n"
        "```python\nprint('the cat sat')\n```\n\n    indented code\n\n<!-- a comment -->\n\n"
        "| a | b |\n|---|---|\n| c | d |\n\n![a picture](cat.png)\n\n"
        "- [x] Is Mr Fox's little pet an animal shop? https://example.com\n"
    )
    state = measure(marked).state

    assert state["length"] == {"words": 20, "sentences": 3, "paragraphs": 2}
    assert state["readability"]["ease"] == 98.5


def test_in_a_text_file_an_indented_paragraph_is_prose(measure):
    assert measure("    It was late.\n\n    We left.", "story.txt").state["length"]["words"] == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_any_ordinary_encoding_gives_the_same_text(measure, encoding):
    run = measure("It’s a naïve\r\ncafé.\r\n\r\nYes.".encode(encoding), "notes.txt")

    assert run.state["text"]["paragraphs"] == ["It’s a naïve café.", "Yes."]


def test_another_alphabet_is_counted_but_not_scored(measure):
    state = measure("Привет, мир. Как дела?").state

    assert (state["length"]["words"], state["readability"]) == (4, None)
    assert "not measured" in state["report"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(" \n", "is empty"), ("```\ncode\n```", "no prose"), (b"PK\x03\x04\x14\x00", "not plain text")],
)
def test_a_file_with_nothing_to_measure_gets_a_clear_message(measure, content, message):
    with pytest.raises(RunFailed, match=f"notes.md .*{message}"):
        measure(content)


def test_a_missing_file_gets_a_clear_message(runner):
    with pytest.raises(RunFailed, match=r'There is no file "nope\.md"'):
        runner.invoke({"path": "nope.md"})


def test_the_edited_report_is_saved_and_never_over_a_file(measure, runner, folder):
    measure(EASY, save_as="notes.md")

    saved = runner.answer("t", "approve", updates={"report": "Mine"}).output

    assert (Path(saved).name, Path(saved).read_text(encoding="utf-8")) == ("notes-2.md", "Mine")
    assert (folder / "notes.md").read_text(encoding="utf-8") == EASY


def test_a_rejected_report_is_not_written(measure, runner, folder):
    measure(EASY)

    assert runner.answer("t", "reject").reason == "The report was not saved"
    assert [file.name for file in folder.glob("*.md")] == ["notes.md"]


def test_in_the_editor_a_relative_path_starts_from_the_project_folder(folder):
    (folder / "notes.md").write_text(EASY, encoding="utf-8")
    with Server(folder) as server:
        body = {"graph": "text_report/text_report.graph.yaml", "input": {"path": "notes.md"}, "wait": True}
        run = httpx2.post(f"{server.url}/api/threads", json=body, headers=server.headers, timeout=120).json()

    assert (run["status"], run["state"]["save_as"]) == ("paused", str(folder / "notes.report.md"))
