"""No edit deletes a comment on something that survives it."""

import json
import random
import re
from contextlib import suppress

import pytest

from studio.errors import StudioError
from studio.graph import edits as e
from studio.graph.files.graph_file import graph_to_data
from studio.graph.files.yaml_patch import patch_text
from tests.graph.review import graph_of
from tests.graph.test_patch import random_edit, saved

COUNTER = """\
state:
  count: {type: integer}  # so far
nodes:
  add:
    kind: set
    values:
      count: count + 1  # note
  ask:
    kind: llm
    prompt: |  # keep it short
      Is {{ count }} enough?
      # Not a comment
    into: count
"""


def test_a_renamed_channel_keeps_the_comments_where_it_is_used():
    assert saved(e.RenameChannel("count", "total"), COUNTER) == COUNTER.replace("count", "total")


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        ("One\nTwo\n", "prompt: |  # keep it short\n      One\n      Two\n    into"),
        ("One", "prompt: One  # keep it short\n    into"),
        (None, "prompt: null  # keep it short\n    into"),
    ],
)
def test_a_changed_prompt_keeps_the_comment_on_its_first_line(prompt, line):
    assert line in saved(e.UpdateNode("ask", {"prompt": prompt}), COUNTER)


def test_a_prompt_that_is_cleared_and_typed_again_keeps_its_comment():
    cleared = saved(e.UpdateNode("ask", {"prompt": None}), COUNTER)
    assert "    prompt: Again  # keep it short\n" in saved(e.UpdateNode("ask", {"prompt": "Again"}), cleared)
    assert saved(e.UpdateNode("ask", {"kind": "set"}), cleared).endswith("# note\n  ask:\n    kind: set\n")


def test_a_new_block_does_not_swallow_the_comment_under_it():
    text = "nodes:\n  a:\n    kind: llm  # costly\n    prompt: Hi  # one\n                # two\n"
    after = saved(e.UpdateNode("a", {"prompt": "A\nB"}), text)
    assert after == text.replace("Hi", '"A\\nB"')


def test_the_items_of_a_list_keep_their_comments_as_it_changes():
    text = (
        "nodes:\n  a:\n    kind: approval\n    show: [\n      x,  # 1\n      y,  # 2\n      z  # 3\n    ]\n"
    )
    after = saved(e.UpdateNode("a", {"show": ["z", "x"]}), text)
    after = saved(e.UpdateNode("a", {"show": ["z", "x", "new"]}), after)
    assert after.endswith("show: [\n      z,  # 3\n      x,  # 1\n      new\n    ]\n")


class Commented:
    """Writes a graph in random styles, with a comment on every line, and notes what each is about."""

    def __init__(self, data, pick):
        self.pick, self.owners = pick, {}
        self.text = self.block(data, (), "") + "\n# Last.\n"

    def comment(self, path):
        self.owners[comment := f"#{len(self.owners)};"] = path
        return f"  {comment}"

    def entries(self, value, path, margin):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            above = ""
            if self.pick.random() < 0.15:
                above = f"{self.comment(path).strip()}\n{margin}"
            name = json.dumps(key, ensure_ascii=False) + ":" if isinstance(value, dict) else None
            yield above, name, item, (*path, key if name else [item])

    def block(self, value, path, margin):
        lines = []
        for above, name, item, here in self.entries(value, path, margin):
            inner, style = margin + "  ", self.pick.randrange(4)
            if isinstance(item, dict | list) and item and style > 1:
                text = f"{self.comment(here)}\n{self.block(item, here, inner)}"
            elif isinstance(item, str) and style > 1 and re.fullmatch(r"\w[^\n]*(\n\w[^\n]*)*\n?", item):
                body = "".join(f"\n{inner}{line}" for line in item.splitlines())
                text = f" |{'' if item.endswith(chr(10)) else '-'}{self.comment(here)}{body}"
            elif style == 1 and not isinstance(item, dict | list):
                text = f"{self.comment(here)}\n{inner}{json.dumps(item, ensure_ascii=False)}"
            else:
                text = f" {self.flow(item, here, inner)}{self.comment(here)}"
            lines.append(f"{margin}{above}{name or '-'}{text}")
        return "\n".join(lines)

    def flow(self, value, path, margin):
        if not (value and isinstance(value, dict | list)) or self.pick.random() < 0.5:
            return json.dumps(value, ensure_ascii=False)
        lines = [
            f"\n{margin}{above}{name or ''} {self.flow(item, here, margin + '  ')}"
            f"{',' * (number < len(value))}{self.comment(here)}"
            for number, (above, name, item, here) in enumerate(self.entries(value, path, margin), 1)
        ]
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return f"{opening}{self.comment(path)}{''.join(lines)}\n{margin}{closing}"


def survives(path, data, edit):
    """Whether the thing at `path` is still there. A list's item is known by its value."""
    old, new = getattr(edit, "old", None), getattr(edit, "new", None)
    for step in path:
        if isinstance(step, list):
            if not isinstance(data, list):
                return False
            if step[0] not in data:
                return isinstance(old, str)  # A rename removes no item.
            data = step[0]
        elif isinstance(data, dict) and (key := step if step in data else step == old and new) in data:
            data = data[key]
        else:
            return False
    return True


def any_edit(graph, pick):
    name, channel = pick.choice([*graph.nodes, "x"]), pick.choice([*graph.state, "x"])
    some = pick.sample(list(graph.state), pick.randrange(len(graph.state) + 1))
    more = [
        e.UpdateNode(name, {"kind": "set", "values": {each: f"{each} + {channel}" for each in some}}),
        e.UpdateNode(name, {"kind": "approval", "show": some, "message": f"{{{{ {channel} }}}}\nOK?"}),
        e.UpdateNode(name, {"kind": "llm", "schema": pick.choice(["s.py:C", {"required": some}])}),
        e.RenameChannel(channel, pick.choice(["p", "q", "r"])),
        e.RenameNode(name, pick.choice(["u", "v", "w"])),
        e.RemoveChannel(channel),
    ]
    return pick.choice(more) if pick.random() < 0.5 else random_edit(graph, pick)


@pytest.mark.parametrize("seed", range(10))
def test_no_random_edit_deletes_or_doubles_a_comment_on_what_survives(seed):
    pick, graph = random.Random(seed), graph_of()
    for _ in range(20):
        file = Commented(graph_to_data(graph), pick)
        edit, graph = any_edit(graph, pick), graph_of(file.text)
        with suppress(StudioError):
            graph = edit.apply(graph)
        text, data = patch_text(file.text, graph)[0], graph_to_data(graph)

        assert graph_of(text) == graph
        assert text.endswith("# Last.\n"), edit  # It was edited in place.
        for comment, path in file.owners.items():
            assert text.count(comment) in ((1,) if survives(path, data, edit) else (0, 1)), (path, edit)
