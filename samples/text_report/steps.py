"""The graph's nodes. Each takes the state and returns what it changes."""

import re
from itertools import count as numbers
from pathlib import Path

import measures
import prose

from studio import InputError

HERE = Path(__file__).resolve().parent
WORDS_A_MINUTE = 240


def read(state):
    """Find the file, and take its prose."""
    file = _find(state["path"] or "")
    paragraphs = prose.paragraphs_in(file)
    if not any(map(measures.words_in, paragraphs)):
        raise InputError(f"{file} has no prose to measure. Choose a file with some sentences in it.")
    # The example may lie where the package is installed, which is no place for a report.
    folder = Path.cwd() if file == HERE / "example.md" else file.parent
    target = Path(state["save_as"] or folder / f"{file.stem}.report.md").expanduser().absolute()
    return {"text": {"file": str(file), "paragraphs": paragraphs}, "save_as": str(target)}


def _find(path):
    """In the working directory, then in the project's folder, then beside the graph."""
    given = Path(path.strip().strip("\"'")).expanduser()  # "Copy as path" adds quotes
    project = [folder for folder in (HERE, *HERE.parents) if (folder / ".studio").is_dir()][:1]
    folders = list(dict.fromkeys([Path.cwd(), *project, HERE]))
    for folder in folders:
        if (folder / given).is_file():
            return (folder / given).resolve()
    where = "" if given.is_absolute() else f" in {' or '.join(map(str, folders))}"
    raise InputError(f'There is no file "{path}"{where}. Set path to a text or Markdown file.')


def _sentences(state):
    return [each for paragraph in state["text"]["paragraphs"] for each in measures.sentences_in(paragraph)]


def count(state):
    """Count words, sentences and paragraphs."""
    sentences = _sentences(state)
    words = sum(len(measures.words_in(sentence)) for sentence in sentences)
    paragraphs = sum(bool(measures.words_in(paragraph)) for paragraph in state["text"]["paragraphs"])
    return {"length": {"words": words, "sentences": len(sentences), "paragraphs": paragraphs}}


def score(state):
    """Work out the Flesch reading ease and the school grade."""
    return {"readability": measures.readability(_sentences(state))}


def find_repeats(state):
    """Find the phrases of three words or more that come back."""
    return {"repeats": measures.repeated_phrases(_sentences(state))[:10]}


def find_hardest(state):
    """Pick the sentences that most need rewriting."""
    scored = [(measures.readability([each]), each) for each in dict.fromkeys(_sentences(state))]
    hard = [
        {"text": sentence, "words": len(measures.words_in(sentence)), "ease": scores["ease"]}
        for scores, sentence in scored
        if scores and scores["ease"] < state["target"]
    ]
    # A long hard sentence does more harm than a short one.
    hard.sort(key=lambda each: (each["ease"] - state["target"]) * each["words"])
    return {"hard_sentences": hard[:5]}


def draft(state):
    """Put the findings into words."""
    length, scores, target = state["length"], state["readability"], state["target"]
    lines = [
        f"# Report on {_escaped(Path(state['text']['file']).name)}",
        "",
        f"- Words: {length['words']:,}",
        f"- Sentences: {length['sentences']:,}",
        f"- Words in a sentence, on average: {length['words'] / length['sentences']:.1f}",
        f"- Paragraphs: {length['paragraphs']:,}",
        f"- Reading time: {max(1, round(length['words'] / WORDS_A_MINUTE)):,} min",
    ]
    if scores is None:
        lines += ["- Reading ease: not measured, since the formula is for English"]
    else:
        verdict = "misses" if scores["ease"] < target else "meets"
        lines += [f"- Reading ease: {scores['ease']}, which {verdict} the target of {target:g}"]
        lines += [f"- School grade: {max(0, scores['grade'])}"]
    if state["hard_sentences"]:
        lines += ["", "## Sentences to rewrite first", ""]
        for number, each in enumerate(state["hard_sentences"], 1):
            lines += [f"{number}. {_escaped(each['text'])} ({each['words']} words, ease {each['ease']})"]
    repeats = [f'- "{each["phrase"]}": {each["times"]} times' for each in state["repeats"]]
    lines += ["", "## Repeated phrases", "", *(repeats or ["None."]), ""]
    lines += ["Headings, tables, code and addresses are not counted. Ease and grade are by the Flesch and"]
    lines += ["Flesch-Kincaid formulas for English, with syllables estimated from spelling."]
    return {"report": "\n".join(lines) + "\n"}


def _escaped(text):
    return re.sub(r"[\\`*_\[\]<>]", r"\\\g<0>", text)


def save(state):
    """Write the report as a new file. Whatever is there already stays."""
    wanted = Path(state["save_as"] or "report.md").expanduser().absolute()
    content = state["report"].encode("utf-8")
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for number in numbers(1):
        file = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
        if file.is_file() and file.read_bytes() == content:  # as after a crash in this very step
            break
        if not file.exists():
            with file.open("xb") as report:
                report.write(content)
            break
    return {"saved": str(file)}
