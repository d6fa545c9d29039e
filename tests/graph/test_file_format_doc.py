"""The manual's page on graph files says what is so."""

import re
from pathlib import Path

from studio.graph import limits
from studio.graph.channels import Channel
from studio.graph.checks.validation import validate
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.operations import FUNCTIONS
from studio.graph.expressions.sandbox import SANDBOX
from studio.graph.kinds import KINDS
from studio.graph.model import Graph, Note
from studio.text.files import MAX_FILE_BYTES
from tests.graph.review import graph_of

PAGE = (Path(__file__).parents[2] / "docs" / "file-format.md").read_text(encoding="utf-8")


def section(title):
    return PAGE.split(f"## {title}\n")[1].split("\n## ")[0]


def test_the_example_graph_is_sound():
    graph = graph_of(PAGE.split("```yaml\n")[1].split("```")[0])
    assert (len(graph.nodes), validate(graph)) == (5, [])


def test_the_example_expressions_work():
    review = {"choice": "reject", "comment": "Too long"}
    state = {"words": 1200, "topic": "Bees", "reviews": [review]}
    values = [
        compile_expression(text)(state)
        for text in re.findall(r"^\| `(.+?)` \|", section("Expressions"), re.M)
    ]
    assert values == [False, "reject", "Too long", ["reject"], "Bees: 1,200 words", review]


def test_every_setting_function_and_filter_is_listed():
    parts = {"Top level": [Graph], "Channels": [Channel], "Nodes": KINDS.values(), "Notes": [Note]}
    for title, classes in parts.items():
        fields = {
            f.alias or name for each in classes for name, f in each.model_fields.items() if not f.exclude
        }
        assert fields <= set(re.findall(r"`(\w+)", section(title)))
    assert re.search(r"`(abs all.*?)`", PAGE, re.S)[1].split() == sorted(FUNCTIONS)
    filters = sorted(name for name in SANDBOX.filters if name.isidentifier() and len(name) > 1)
    assert re.search(r"`(abs cap.*?)`", PAGE, re.S)[1].split() == filters


def test_the_limits_are_the_real_ones():
    stated = {int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", section("Limits"))}
    real = {value for name, value in vars(limits).items() if name.startswith("MAX_")} | {MAX_FILE_BYTES}
    assert stated == {value // 10**6 if value >= 10**7 else value for value in real}
