from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import pytest

from studio.errors import ExpressionError
from studio.graph.expressions.compiler import compile_expression
from studio.graph.expressions.templates import render, render_json, template_names

STATE = MappingProxyType(
    {
        "n": 3,
        "text": "Hello, World",
        "nothing": None,
        "xs": [3, 1, 2],
        "order": {"items": ["tea"], "id": 7},
        "people": [{"name": "Bo", "age": 30}, {"name": "Al", "age": 20}],
        "range": "a channel",
    }
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("n + 1", 4),
        ("1 < n <= 3 and not nothing", True),
        ("nothing is null and true and not false", True),
        ("order.items", ["tea"]),
        ("order.items()", [("items", ["tea"]), ("id", 7)]),
        ("order.get('missing', 0)", 0),
        ("xs[::-1] + [*xs[:1]]", [2, 1, 3, 3]),
        ("[p.name for p in people if p.age > 25]", ["Bo"]),
        ("{p.name: i for i, p in enumerate(people)}", {"Bo": 0, "Al": 1}),
        ("[n for n in range(n)] + [n, range]", [0, 1, 2, 3, "a channel"]),
        ("sum(x * x for x in xs)", 14),
        ("(x for x in xs)", [3, 1, 2]),
        ("min(people, key=lambda p: p.age).name", "Al"),
        ("sorted(['ccc', 'a'], key=len)", ["a", "ccc"]),
        ("f'{n:>{n}} {text!r} {n / 2:.1f}'", "  3 'Hello, World' 1.5"),
        ("'-'.join(w.lower() for w in text.split(', '))", "hello-world"),
        ("{**order, 'id': 8} | {'items': 0}", {"items": 0, "id": 8}),
        ("'big' if n ** 2 % 5 == 4 else 'small'", "big"),
        ("n > 1\nand n < 5  # a comment", True),
    ],
)
def test_an_expression_gives_what_python_would(text, value):
    assert compile_expression(text)(STATE) == value


def test_names_are_the_channels_that_are_read():
    assert compile_expression("[x + n for x in xs if len(a.b) or true]").names == {"n", "xs", "a"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("txet", 'Did you mean "text"?'),
        ("order.idd", 'Did you mean "id"?'),
        ("text.upper", 'Cannot read the key "upper" of text'),
        ("text.uper()", 'Did you mean "upper"?'),
        ("lenn(xs)", 'Did you mean "len"?'),
        ("xs.append(1)", "in place"),
        ("nothing + 1", "give it a default"),
        ("[x for x in nothing]", "loops over null"),
        ("n / 0", "Division by zero"),
        ("n +", "not a valid expression"),
        ("n) + (n", "not a valid expression"),
        ("all done", "Text needs quotes"),
        ("{{ n }}", "needs no {{ }}"),
        (" ", "empty"),
    ],
)
def test_a_mistake_is_explained(text, complaint):
    with pytest.raises(ExpressionError) as raised:
        compile_expression(text)(STATE)
    assert complaint in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "text.__class__",
        "__import__('os')",
        "__builtins__",
        "meter",
        "'{0.real}'.format(n)",
        "'%s' % n",
        "(x for x in xs).gi_frame",
        "(lambda: 1)()",
        "[len][0](xs)",
        "(n := 1)",
        "[1 for order['id'] in xs]",
        "sorted(xs, key=eval)",
        "dict(key=len)",
        "dict(key=lambda x: x)",
        "order.get('a', key=len)",
        "1 << n",
        "b'bytes'",
    ],
)
def test_nothing_leads_to_pythons_internals(text):
    with pytest.raises(ExpressionError):
        compile_expression(text)(STATE)


def test_one_expression_serves_many_threads():
    expression = compile_expression("sum([n for _ in range(2000)])")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: expression({"n": n}), range(20))) == [n * 2000 for n in range(20)]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("{{ xs }} {{ order }} {{ nothing }} {{ n > 1 }}", '[3, 1, 2] {"items": ["tea"], "id": 7} null true'),
        ("{{ order.items }} {{ range }}\n", '["tea"] a channel\n'),
        ("{% for k, v in order.items() %}{{ loop.index }}:{{ k }} {% endfor %}", "1:items 2:id "),
        ("{{ people | map(attribute='name') | join(' & ') }}", "Bo & Al"),
        ("{{ people | selectattr('age', 'gt', 25) | list | length }}", "1"),
        ("{{ nothing | default('none yet') }} {{ order.gone | default(0) }}", "none yet 0"),
        ("{% set twice = n * 2 %}{{ '%.1f' | format(twice) }} {{ len(xs) ~ xs }}", "6.0 3[3, 1, 2]"),
        ("{{ '<é>' }} {{ ['<é>'] | tojson }} {{ text | urlencode }}", '<é> ["<é>"] Hello%2C%20World'),
        (
            "{{ text | replace('l', 'L') | truncate(20) | indent(2, true) }}{{ 'x' if n is even }}",
            "  HeLLo, WorLd",
        ),
        ("{% for g in people | groupby('age') %}{{ g.grouper }}{% endfor %}", "2030"),
        ('No braces: {"a": 1}', 'No braces: {"a": 1}'),
    ],
)
def test_a_template_prints_values_as_json(text, printed):
    assert render(text, STATE) == printed


def test_a_lone_placeholder_keeps_its_type():
    body = {"n": "{{ n }}", "deep": [{"xs": "{{ xs | sort }}", "line": "n={{ n }}"}], "{{ text }}": 1.5}
    assert render_json(body, STATE) == {
        "n": 3,
        "deep": [{"xs": [1, 2, 3], "line": "n=3"}],
        "Hello, World": 1.5,
    }


def test_a_value_is_not_rendered_as_a_template():
    assert render("{{ a }}", {"a": "{{ b }}"}) == render_json("{{ a }}", {"a": "{{ b }}"}) == "{{ b }}"


def test_template_names_leave_out_loop_variables():
    assert template_names("{% for x in xs %}{{ x.a }}{{ loop.index }}{{ len(y) }}{% endfor %}") == {"xs", "y"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{{ txet }}", 'Did you mean "text"?'),
        ("{{ [txet] }}", 'Did you mean "text"?'),
        ("{{ order.idd }}", 'Did you mean "id"?'),
        ("{{ n | uper }}", 'Did you mean "upper"?'),
        ("a\n{% if n %}", "not a valid template on line 2"),
        ("{{ text.__class__ }}", "There is no"),
        ("{{ text | attr('__class__') }}", "no filter"),
        ("{{ xs | map(attribute='__class__') | list }}", "There is no"),
        ("{{ self }}", "cannot be used"),
        ("{{ cycler }}", "not a channel"),
        ("{{ xs.append(1) }}", "in place"),
        ("{% for x in xs %}{{ loop }}{% endfor %}", "Only JSON"),
        ("{% for x in xs %}{{ loop._iterator }}{% endfor %}", "There is no"),
        ("{% include 'secret' %}", "not allowed"),
    ],
)
def test_a_templates_mistake_is_explained(text, complaint):
    for run in (render, render_json):
        with pytest.raises(ExpressionError) as raised:
            run(text, STATE)
        assert complaint in str(raised.value)
