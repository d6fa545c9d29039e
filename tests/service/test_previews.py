from studio.graph.model import Graph
from studio.service.previews import Preview, preview

STATE = {
    "topic": {"type": "string", "default": "bread"},
    "draft": {"type": "string", "required": True},
    "review": {"type": "object"},
    "hits": {"type": "list"},
}


def shown(template, state=None, folder=None, more=()):
    graph = Graph(state=STATE, file=folder and folder / "g.graph.yaml")
    return preview(template, graph, [*STATE, *more], state)


def test_without_a_run_defaults_fill_it_and_a_channel_with_none_shows_its_name():
    template = "{{ topic }} {{ draft }} {% for hit in hits %}{{ hit }}{% endfor %}"

    assert shown(template) == Preview("bread «draft» «hits»")


def test_a_runs_state_fills_it_and_a_channel_added_since_has_its_default():
    assert shown("{{ topic }} {{ review.score }}", {"review": {"score": 2}}) == Preview("bread 2")


def test_a_value_that_is_yet_to_come_is_no_error_but_a_mistake_is():
    assert shown("{{ review.score }}").kind == "unfilled"
    for template, state, words in [
        ("{{ topic", None, "not a valid template"),
        ("{{ topik }} {{ draft }}", None, 'Did you mean "topic"?'),
        ("{{ review.scor }}", {"review": {"score": 2}}, 'There is no "scor"'),
    ]:
        found = shown(template, state)
        assert found.kind == "error" and words in found.text


def test_no_secret_is_shown_whole_or_in_part(tmp_path):
    key = "sk-previewed-0123456789"
    (tmp_path / ".env").write_text(f"SOME_API_KEY={key}\nPLAIN=visible\n")
    template = "{{ env.SOME_API_KEY }} {{ env.PLAIN }} {{ draft }} {{ draft | upper }} " + key

    found = shown(template, {"draft": key}, tmp_path, ["env"])

    assert found == Preview("[SOME_API_KEY] [PLAIN] [SOME_API_KEY] [SOME_API_KEY] [SOME_API_KEY]")
