import pytest

from studio import Agent, GraphError, Store, load, workflows
from tests.agents.graphs import calls, says, scripted


def listening(heard, *replies):
    """An agent that notes the last message of each request."""
    script = iter(replies)

    def model(messages):
        heard.append(messages[-1]["content"])
        return next(script)

    return Agent(model=model)


def run(graph, task="the task"):
    return graph.compile().invoke({"task": task})


def test_a_pipeline_hands_each_result_on():
    heard = []

    result = run(
        workflows.pipeline({"draft": listening(heard, "rough"), "polish": listening(heard, "smooth")})
    )

    assert result.output == "smooth"
    assert heard[0] == "the task" and "the task" in heard[1] and "rough" in heard[1]


def test_a_manager_who_thanks_the_writer_ends_the_run():
    heard = []
    manager = scripted(
        {"next": "writer", "message": "Not DONE yet: finish the intro."},
        {"next": "finish", "message": "DONE, thanks writer"},
    )

    result = run(
        workflows.supervisor(manager, {"writer": listening(heard, "Intro."), "checker": scripted("x")})
    )

    assert (result.status, result.output) == ("completed", "DONE, thanks writer")
    assert len(heard) == 1 and "finish the intro" in heard[0]
    assert [turn.get("name") for turn in result.state["conversation"]] == [
        None,
        "manager",
        "writer",
        "manager",
    ]


def test_a_manager_who_never_finishes_is_stopped():
    heard = []
    manager = scripted({"next": "writer", "message": "Again."})

    result = run(workflows.supervisor(manager, {"writer": listening(heard, "a", "b", "c")}, max_turns=2))

    assert (result.status, len(heard)) == ("stopped", 2)


def test_a_judge_who_replies_not_done_lets_the_debate_go_on():
    heard = []
    judge = listening(heard, {"verdict": "not done", "done": False}, {"verdict": "Tea wins.", "done": True})

    result = run(workflows.debate({"tea": scripted("Calm.", "Cheap."), "coffee": scripted("Strong.")}, judge))

    assert (result.output, result.state["rounds"]) == ("Tea wins.", 2)
    assert "The question: the task\n\ntea: Calm.\n\ncoffee: Strong.\n\ntea: Cheap." in heard[1]


def test_a_debate_completes_with_the_last_verdict_when_its_rounds_are_up():
    judge = scripted({"verdict": "Open.", "done": False})

    result = run(workflows.debate({"a": scripted("A"), "b": scripted("B")}, judge, max_rounds=30))

    assert (result.status, result.output, result.state["rounds"]) == ("completed", "Open.", 30)


def test_the_writer_revises_with_the_feedback_until_the_critic_approves():
    heard = []
    critic = scripted(
        {"feedback": "Not approved: too long.", "approved": False}, {"feedback": "", "approved": True}
    )

    result = run(workflows.writer_and_critic(listening(heard, "long draft", "short"), critic))

    assert (result.output, heard[0]) == ("short", "the task")
    assert "long draft" in heard[1] and "too long" in heard[1]


def test_a_second_task_on_one_thread_gets_all_its_drafts_again():
    graph = workflows.writer_and_critic(scripted("text"), scripted({"feedback": "No.", "approved": False}))
    runner = graph.compile(checkpointer=Store(":memory:"))

    runs = [runner.invoke({"task": task}, thread_id="t") for task in ("one", "two")]

    assert [(each.status, each.state["drafts"]) for each in runs] == [("completed", 3)] * 2
    assert [row["calls"] for row in runner.cost_report("t").rows] == [6, 6]


def test_each_step_of_a_plan_sees_the_outcomes_before_it():
    heard = []
    planner = scripted({"steps": ["boil", "pour"]}, "Tea is ready.")

    result = run(workflows.plan_and_execute(planner, listening(heard, "It is hot.", "It is full.")))

    assert (result.output, result.state["outcomes"]) == ("Tea is ready.", ["It is hot.", "It is full."])
    assert heard[0].endswith("now: boil") and heard[1].endswith("boil\nIt is hot.\n\nDo this step now: pour")


def test_a_chat_agent_uses_its_tools_and_keeps_only_so_many_messages():
    def clock():
        return "noon"

    agent = scripted(calls(("clock", {})), "It is noon.", "Bye.", tools=[clock])
    runner = workflows.chat_agent(agent, keep=3).compile(checkpointer=Store(":memory:"))

    assert runner.invoke(says("Time?"), thread_id="t").output == "It is noon."
    messages = runner.invoke(says("Thanks"), thread_id="t").state["messages"]
    assert [message["content"] for message in messages] == ["Thanks", "Bye."]


ANY = scripted("x")


@pytest.mark.parametrize(
    "make",
    [
        lambda: workflows.pipeline({"first step": ANY, "second": ANY}),
        lambda: workflows.supervisor(ANY, {"a": ANY, "b": ANY}),
        lambda: workflows.debate({"a": ANY, "b": ANY}, ANY),
        lambda: workflows.writer_and_critic(ANY, ANY),
        lambda: workflows.plan_and_execute(ANY, ANY),
        lambda: workflows.chat_agent(ANY),
    ],
)
def test_a_workflow_is_an_ordinary_graph_that_checks_clean_and_survives_saving(make, tmp_path):
    graph = make()
    graph.save(tmp_path / "a.graph.yaml")
    saved = load(tmp_path / "a.graph.yaml")

    assert saved.validate() == []
    assert (saved.model.nodes, saved.model.edges) == (graph.model.nodes, graph.model.edges)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: workflows.pipeline([ANY]), "as a dict"),
        (lambda: workflows.debate({"a": ANY}, ANY), "2 or more"),
        (lambda: workflows.supervisor(ANY, {"finish": ANY}), 'uses the name "finish"'),
        (lambda: workflows.writer_and_critic(ANY, ANY, max_drafts=0), "from 1 up"),
        (lambda: workflows.supervisor("openai:gpt-5", {"writer": ANY}), '"manager" .* Give an agent'),
    ],
)
def test_a_workflow_explains_arguments_that_it_cannot_use(make, words):
    with pytest.raises(GraphError, match=words):
        make()
