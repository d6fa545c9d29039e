import json
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from studio.errors import ExpressionError, StudioError
from studio.graph import edits
from studio.graph.checks.validation import validate
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.templates import render
from studio.graph.files.graph_file import graph_from_data, graph_to_data, read_graph
from studio.graph.files.yaml_patch import patch_text
from studio.graph.kinds import KINDS
from tests.graph.review import TEXT, graph_of

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))
TOO_MUCH = [
    ("yaml", "#" * 10_000_001, "larger than 10 MB"),
    ("yaml", "nodes:\n" + "".join(f"  n{n}:\n" for n in range(20_001)), "more than 20,000 nodes"),
    ("yaml", "name: " + "[" * 1_000_000, "nested more than"),
    ("json", "[" * 1_000_000, "nested more than"),
    ("json", '{"name": ' + "[" * 200 + "]" * 200 + "}", "nested more than"),
    (
        "yaml",
        "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 900)),
        "nested more than",
    ),
    ("yaml", LAUGHS, "aliases expanded"),
    ("yaml", f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "aliases expanded"),
    ("expression", "1+" * 6000 + "1", "longer than"),
    ("expression", "-" * 9000 + "1", "nested too deeply"),
    ("expression", "9 ** 9 ** 9", "digits"),
    ("expression", "round(1, -10 ** 9)", "digits"),
    ("expression", "'a' * 10 ** 10", "builds more than"),
    ("expression", "[[0] * 10 ** 4] * 10 ** 5", "builds more than"),
    ("expression", "range(10 ** 30)", "builds more than"),
    ("expression", "f'{1:9999999999}'", "builds more than"),
    ("expression", "big.replace('', big)", "builds more than"),
    ("expression", "list(big * 45)", "builds more than"),
    ("expression", "big.strip('y' * 10**7 + 'x')", "builds more than"),
    ("expression", "big.join(big)", "builds more than"),
    ("expression", "[big for _ in big]", "builds more than"),
    ("expression", "[0 for a in big for b in big if false]", "loops more than"),
    ("expression", "[0 for a in big if big.count('xx') < 0]", "more than 5 seconds"),
    ("template", "{{ 9 ** (9 ** 9) }}", "digits"),
    ("template", "{{ 'a' * 10 ** 10 }}", "builds more than"),
    ("template", "{{ '%9999999999d' | format(1) }}", "builds more than"),
    ("template", "{{ 'a' | indent(10 ** 10) }}", "builds more than"),
    ("template", "{{ big | replace('x', big) }}", "builds more than"),
    ("template", "{% for a in big %}" + "text" * 1000 + "{% endfor %}", "builds more than"),
    ("template", "{% set a = big %}" + "{% set a = a ~ a %}" * 40, "builds more than"),
    ("template", "{% set a = big %}" + "{% set a = [a, a] %}" * 40 + "{{ a == a }}", "builds more than"),
    ("template", "{% for a in big %}{% for b in big %}{% endfor %}{% endfor %}", "loops more than"),
]
CAPPED = """
import json, sys
from pathlib import Path
from studio.errors import StudioError
from studio.graph.expressions.compiler import compile_expression
from studio.graph.files.graph_file import read_graph
from studio.graph.expressions.templates import render
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for kind, text, _ in json.load(sys.stdin):
    try:
        if kind == "expression":
            compile_expression(text)({"big": "x" * 10**6})
        elif kind == "template":
            render(text, {"big": "x" * 10**6})
        else:
            (file := Path(f"a.graph.{kind}")).write_text(text, encoding="utf-8")
            read_graph(file)
        print("accepted")
    except StudioError as error:
        print(repr(str(error)))
"""


def test_too_much_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    command = [sys.executable, "-c", CAPPED]
    done = subprocess.run(
        command, input=json.dumps(TOO_MUCH), cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for (_, text, refusal), printed in zip(TOO_MUCH, done.stdout.splitlines(), strict=True):
        assert refusal in printed, text[:80]


def test_the_limits_leave_room_for_real_work():
    state = {"rows": [{"text": "word " * 20, "n": n} for n in range(20_000)]}
    assert len(compile_expression("[r for r in rows if r.n % 2]")(state)) == 10_000
    assert len(render("{% for r in rows %}{{ r.text }}{% endfor %}", state)) == 2_000_000


def mutated(text, pick, pieces):
    for _ in range(pick.randint(1, 3)):
        start = pick.randrange(len(text) + 1)
        text = text[:start] + pick.choice(pieces) + text[start + pick.choice([0, 0, 1, 5, 30]) :]
    return text


def test_only_studio_errors_come_out_of_the_loader(tmp_path, rounds=600):
    pick, opened = random.Random(1), 0
    pieces = [
        "",
        *"\n\t\0 :-[]{},#&*!|>'\"%?\\é\x85",
        "&a ",
        "*a",
        "<<: ",
        "null",
        "1e999",
        "---\n",
        "? ",
        "\\ud800",
    ]
    sources = {"a.graph.yaml": TEXT, "a.graph.json": json.dumps(graph_to_data(graph_of()), indent=1)}
    for name in pick.choices(list(sources), [3, 1], k=rounds):
        (file := tmp_path / name).write_bytes((text := mutated(sources[name], pick, pieces)).encode())
        with suppress(StudioError):
            validate(graph := read_graph(file))
            patch_text(text, edits.AddNode("new", "set", at=(0, 0)).apply(graph))
            opened += 1
    assert opened > rounds / 10


ODD = [
    None,
    True,
    -1,
    10**400,
    0.5,
    "",
    "a",
    "END",
    "\0",
    "\ud800",
    "a.py:f",
    ".py:",
    "x" * 300 + ".py:f",
    "{{",
    "a:b",
]


def test_only_studio_errors_come_out_of_odd_settings(rounds=1500):
    pick, checked = random.Random(2), 0
    keys = sorted({info.alias or name for kind in KINDS.values() for name, info in kind.model_fields.items()})

    def odd():
        value = pick.choice(ODD + list(KINDS))
        return pick.choice([value, value, [value], {"call": value}, {str(pick.choice(ODD))[:400]: value}])

    source = json.dumps(graph_to_data(graph_of()))
    for _ in range(rounds):
        place = data = json.loads(source)
        while isinstance(
            place[key := pick.choice(list(place) if isinstance(place, dict) else [0])], dict | list
        ):
            if not place[key] or pick.random() < 0.2:
                break
            place = place[key]
        place[key] = odd()
        kind = pick.choice(list(KINDS))
        if pick.random() < 0.5:
            own = [key for key in keys if key in KINDS[kind].model_fields] + ["as", "json", "schema"]
            data = json.loads(source)
            data["nodes"]["write"] = {"kind": kind, pick.choice(own): odd()}
        with suppress(StudioError):
            validate(graph := graph_from_data(data, Path("a.graph.yaml")))
            graph_to_data(graph)
            checked += 1
    assert checked > rounds / 10


def test_only_expression_errors_come_out_of_expressions_and_templates(rounds=2500):
    pick, worked = random.Random(3), 0
    state = {"a": [1, "b", None], "o": {"k": 1.5}, "s": "x y"}
    pieces = [
        *"aos.,()[]{}:*%|-'\0\n",
        "",
        " for a in a",
        " if ",
        "len(",
        "**",
        "f'{",
        "lambda ",
        "yield ",
        "await ",
    ]
    seeds = ["[x for x in a if x] + sorted(o, key=lambda k: k)", "f'{s!r:>9} {o.k}'.split()[0]", "o.k * 2"]
    for _ in range(rounds):
        with suppress(ExpressionError):
            compile_expression(mutated(pick.choice(seeds), pick, pieces))(state)
            worked += 1
    for _ in range(rounds // 4):
        with suppress(ExpressionError):
            render(mutated("{% for x in a %}{{ x | default(o.k) ~ s[:1] }}{% endfor %}", pick, pieces), state)
            worked += 1
    assert worked > rounds / 50
