from pathlib import Path

import pytest

from studio import RunFailed, Store, load
from tests.agents.graphs import says

SAMPLES = Path(__file__).parents[2] / "samples"


def sample(name):
    graph = load(SAMPLES / name / f"{name}.graph.yaml")
    assert graph.validate() == []
    # The pauses between words are for people who watch.
    agents = {name: agent.model_copy(update={"settings": {}}) for name, agent in graph.model.agents.items()}
    return graph.compile(checkpointer=Store(":memory:"), agents=agents)


def calls_by_agent(runner):
    return {row["agent"]: row["calls"] for row in runner.cost_report().rows}


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("pipeline", {"outliner": 1, "writer": 1, "editor": 1}),
        ("supervisor", {"manager": 3, "researcher": 1, "writer": 1}),
        ("debate", {"for": 2, "against": 2, "judge": 2}),
        ("writer_and_critic", {"writer": 2, "critic": 2}),
        ("plan_and_execute", {"planner": 2, "executor": 3}),
    ],
)
def test_a_workflow_sample_runs_offline_with_no_input_and_is_labelled_a_stand_in(name, calls):
    runner = sample(name)

    run = runner.invoke()

    assert run.status == "completed" and len(run.output) > 40
    assert calls_by_agent(runner) == calls
    assert "stand-in" in str(runner.cost_report()) and "example prices" in str(runner.cost_report())


def test_resuming_the_durable_sample_does_not_draft_again():
    runner = sample("durable")
    with pytest.raises(RunFailed, match="review"):
        runner.invoke(thread_id="t")

    assert runner.invoke(thread_id="t").output.endswith("from 22:00 to 23:00 UTC.")
    assert calls_by_agent(runner) == {"writer": 1, "reviewer": 2}


def test_the_chat_sample_waits_for_approval_of_its_refund_and_takes_another_turn():
    runner = sample("chat_agent")

    assert runner.invoke(thread_id="t").pending[0].data["tool"] == "refund"
    assert '"refunded": 34.5' in runner.answer("t", "approve").state["messages"][-2]["content"]
    assert runner.invoke(says("Thanks"), thread_id="t").output.startswith("You are welcome")


def test_the_article_is_rewritten_until_it_is_good_and_published_with_a_persons_edit():
    runner = sample("article_review")

    run = runner.invoke(thread_id="t")
    assert (run.pending[0].node, calls_by_agent(runner)) == ("sign_off", {"writer": 2})

    assert runner.answer("t", "approve", updates={"draft": "Yeast."}).output == "# Why bread rises\n\nYeast."
