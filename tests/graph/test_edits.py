import pytest

from studio.errors import GraphError, InputError, StudioError
from studio.graph import edits as e
from studio.graph.edits.clipboard import Paste, copy_nodes
from studio.graph.files.graph_file import graph_from_data, graph_to_data
from studio.graph.merge import merge
from studio.graph.model import Edge, Graph
from tests.graph.review import graph_of

GRAPH = graph_of()


def edge(source, target, route=None, kind="plain"):
    return Edge(source=source, target=target, route=route, kind=kind)


def test_an_edit_keeps_every_other_part_as_the_same_object():
    after = e.RenameNode("grade", "mark").apply(e.UpdateNode("good", {"condition": "true"}).apply(GRAPH))

    assert [n for n, node in after.nodes.items() if node is not GRAPH.nodes.get(n)] == ["mark", "good"]
    assert [i for i, one in enumerate(after.edges) if one is not GRAPH.edges[i]] == [1, 3]
    assert graph_of() == GRAPH


def test_updating_a_node_sets_resets_and_changes_its_kind():
    node = e.UpdateNode("write", {"retry": None, "schema": {"type": "object"}}).apply(GRAPH).nodes["write"]
    assert (node.retry, node.schema_, node.timeout) == (None, {"type": "object"}, 60)
    node = e.UpdateNode("write", {"kind": "http"}).apply(GRAPH).nodes["write"]
    assert (node.kind, node.into) == ("http", "draft")
    with pytest.raises(GraphError) as raised:
        e.UpdateNode("write", {"timeout": -1}).apply(GRAPH)
    assert raised.value.problems[0].field == "timeout"


def test_a_broken_node_is_mended_one_setting_at_a_time():
    graph = graph_of("nodes: {a: {kind: lop, max_passes: many, times: 2}}")
    graph = e.Batch([e.UpdateNode("a", {"kind": "loop"}), e.UpdateNode("a", {"max_passes": 5})]).apply(graph)
    assert (graph.nodes["a"].times, graph.nodes["a"].max_passes) == (2, 5)


def test_removing_a_node_removes_all_that_refers_to_it():
    graph = e.Batch([e.SetInterrupt("write", "after", True), e.Remove(["write"])]).apply(GRAPH)
    assert "write" not in str({**graph_to_data(graph), "agents": None})


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (e.Connect(edge("grade", "START")), "lead to START"),
        (e.Connect(edge("END", "grade")), "leave END"),
        (e.Connect(edge("write", "grade")), "already"),
        (e.Connect(edge("give_up", "grade")), "completes the run"),
        (e.Connect(edge("good", "grade", "maybe")), "cannot pick"),
        (e.Reconnect(edge("a", "b"), edge("write", "good")), "no such edge"),
        (e.AddNode("END", "set"), "reserved"),
        (e.RenameNode("grade", "good"), "exists already"),
        (e.RenameNode("grade", " "), "needs a name"),
        (e.RenameChannel("score", "the score"), "could not be read"),
        (e.RenameChannel("topic", "true"), "could not be read"),
        (e.MoveNodes({"write": (float("nan"), 0)}), "finite"),
        (e.UpdateGraph({"max_iterations": 0}), "greater than"),
        (e.UpdateGraph({"nodes": {}}), "not one of"),
        (Paste("just some words"), "no nodes"),
    ],
)
def test_an_edit_that_cannot_be_says_why(edit, reason):
    with pytest.raises(StudioError, match=reason):
        edit.apply(GRAPH)


def test_a_node_put_on_an_edge_takes_its_place_and_route():
    edit = e.Batch([e.AddNode("check", "decision"), e.InsertOnEdge("check", edge("good", "write", "false"))])
    assert edit.apply(GRAPH).edges[5:7] == [edge("good", "check", "false"), edge("check", "write", "true")]


@pytest.mark.parametrize("name", ["goo", "good one", '5" disk', "it's: #1"])
def test_renaming_a_node_follows_through(name):
    graph = e.Batch([e.SetInterrupt("grade", "before", True), e.RenameNode("grade", name)]).apply(GRAPH)
    assert list(graph.nodes)[1:3] == graph.groups["Drafting"][1:] == [name, "good"]
    assert (graph.edges[3], graph.layout[name], graph.interrupt_before) == (
        edge(name, "good"),
        (0, 240),
        [name],
    )


@pytest.mark.parametrize(
    ("field", "before", "after"),
    [
        ("router", "len+len_2 + o.len + len('len') # len", "le+len_2 + o.len + len('len') # len"),
        (
            "router",
            "f'é len {len!r}' + str([len for len in len])",
            "f'é len {le!r}' + str([len for len in le])",
        ),
        ("router", "dict(len=len)\n  or {len: 1}", "dict(len=le)\n  or {le: 1}"),
        ("router", "len +", "len +"),
        ("prompt", "len {{len}} {{ o.len ~ 'len' ~ len(len) }}", "len {{le}} {{ o.len ~ 'len' ~ len(le) }}"),
        (
            "prompt",
            "{% for len in len %}{{ len }}{% endfor %}{{ len }}{# len #}{% raw %}{{ len }}{% endraw %}",
            "{% for len in le %}{{ len }}{% endfor %}{{ le }}{# len #}{% raw %}{{ len }}{% endraw %}",
        ),
        ("into", "len", "le"),
    ],
)
def test_renaming_a_channel_changes_only_its_tokens(field, before, after):
    graph = graph_from_data({"state": {"len": {}}, "nodes": {"a": {"kind": "llm", field: before}}})
    assert getattr(e.RenameChannel("len", "le").apply(graph).nodes["a"], field) == after


def test_renaming_a_channel_reaches_every_setting_but_a_subgraphs_own():
    sub = {"inputs": {"draft": "draft"}, "outputs": {"draft": "draft"}}
    steps = [e.AddNode("sub", "subgraph", sub), e.AddNode("s", "set", {"values": {"draft": "draft"}})]
    graph = e.Batch([*steps, e.RenameChannel("draft", "text"), e.RenameAgent("writer", "author")]).apply(
        GRAPH
    )

    assert (graph.nodes["sub"].inputs, graph.nodes["sub"].outputs) == ({"draft": "text"}, {"text": "draft"})
    assert "draft" not in str(graph_to_data(e.Remove(["sub"]).apply(graph)))
    assert graph.nodes["write"].agent == "author" == next(iter(graph.agents))


def test_a_maps_item_is_renamed_in_its_body_and_never_confused_with_a_channel():
    graph = graph_of(
        "state: {x: {}, n: {}}\nnodes: {m: {kind: map, over: x, as: x}, a: {kind: set, values: {n: x}}}\n"
        "edges: [{from: START, to: m}, {from: m, to: a, route: body}]"
    )
    renamed = e.RenameChannel("x", "xs").apply(graph)
    assert (renamed.nodes["m"].over, renamed.nodes["a"].values) == ("xs", {"n": "x"})
    assert e.UpdateNode("m", {"as": "one"}).apply(graph).nodes["a"].values == {"n": "one"}
    with pytest.raises(InputError, match="calls its item"):
        e.RenameChannel("n", "x").apply(renamed)


def test_a_node_is_in_one_group_at_most():
    graph = e.SetGroup("Judging", ["good", "sign_off"]).apply(GRAPH)
    assert graph.groups == {"Drafting": ["write", "grade"], "Judging": ["good", "sign_off"]}


def test_pasting_brings_edges_channels_and_agents_under_free_names():
    text = copy_nodes(GRAPH, ["write", "grade"])
    here, elsewhere = Paste(text).apply(GRAPH), Paste(text, (500, 0)).apply(Graph())

    assert Paste(f"```yaml\n{text}```\n").apply(GRAPH) == here
    assert (here.edges[-1], here.layout["grade_2"]) == (edge("write_2", "grade_2"), (40, 280))
    assert elsewhere.layout == {"write": (500, 0), "grade": (500, 120)}
    assert (elsewhere.state, list(elsewhere.agents)) == (GRAPH.state, ["writer"])


def test_a_merge_keeps_both_sides_setting_by_setting():
    mine = [e.UpdateNode("write", {"timeout": 5}), e.Connect(edge("grade", "END")), e.Remove(["give_up"])]
    theirs = [e.UpdateNode("write", {"prompt": "Hi"}), e.SetChannel("n"), e.Remove(edges=[GRAPH.edges[0]])]

    merged, clashes = merge(GRAPH, e.Batch(mine).apply(GRAPH), e.Batch(theirs).apply(GRAPH))

    assert (merged, clashes) == (e.Batch(mine + theirs).apply(GRAPH), [])


def test_a_merge_names_each_clash():
    mine = e.Batch([e.UpdateNode("write", {"timeout": 5}), e.Remove(["good"])]).apply(GRAPH)
    theirs = e.Batch([e.UpdateNode("write", {"timeout": 6}), e.UpdateNode("good", {"condition": "1"})]).apply(
        GRAPH
    )

    merged, clashes = merge(GRAPH, mine, theirs, "theirs")

    assert clashes == [
        '"timeout" of the node "write" is 5.0 here and 6.0 elsewhere.',
        'The node "good" was removed here, but also changed.',
    ]
    assert merged.nodes == theirs.nodes


def test_a_maps_item_cannot_take_the_name_of_a_channel_that_its_body_reads():
    graph = graph_of(
        "nodes: {m: {kind: map, over: xs}, a: {kind: set, values: {n: item + topic}}}\n"
        "edges: [{from: START, to: m}, {from: m, to: a, route: body}]"
    )
    with pytest.raises(InputError, match='uses "topic" for something else'):
        e.UpdateNode("m", {"as": "topic"}).apply(graph)


@pytest.mark.parametrize("around", ["{}", "```yaml\n{}```\n"])
def test_a_pasted_prompt_keeps_the_code_fence_that_it_ends_with(around):
    text = "nodes:\n  a:\n    kind: llm\n    prompt: |\n      ```\n      x\n      ```\n"
    assert Paste(around.format(text)).apply(Graph()).nodes["a"].prompt == "```\nx\n```\n"


def test_a_broken_node_is_copied_with_all_its_settings():
    graph = graph_of("nodes: {a: {kind: llm, agent: [writer]}}")
    assert Paste(copy_nodes(graph, ["a"])).apply(Graph()).nodes == graph.nodes
