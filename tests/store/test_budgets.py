"""A thread refuses a new budget that it has used up."""

import pytest

from studio import START, InputError, StateGraph


def spending(store, **settings):
    """Three nodes that cost a dollar each, with an interrupt before the last."""
    graph, before = StateGraph(**settings), START
    for name in "abc":
        graph.add_node(name, lambda state, ctx: ctx.record_usage("homemade", 1, 1, cost=1))
        graph.add_edge(before, before := name)
    return graph.compile(checkpointer=store, interrupt_before=["c"])


@pytest.mark.parametrize("budget", [0, 0.75, 1])
def test_a_thread_stopped_by_its_budget_needs_more_than_it_has_spent(store, threads, budget):
    runner = spending(store)
    assert runner.invoke(thread_id="t", budget=0.5).reason == "budget"
    before = threads.summary("t"), threads.budget("t")

    with pytest.raises(InputError, match=r"has spent \$1.00, .* Give it a budget above \$1.00"):
        runner.invoke(thread_id="t", budget=budget)

    assert (threads.summary("t"), threads.budget("t")) == before
    assert runner.invoke(thread_id="t", budget=9).status == "paused"


@pytest.mark.parametrize("budget", [None, 0.5])
def test_a_resume_under_the_same_budget_stops_again(store, budget):
    runner = spending(store)
    runner.invoke(thread_id="t", budget=0.5)

    assert runner.invoke(thread_id="t", budget=budget).reason == "budget"


def test_a_budget_that_was_raised_in_the_graph_counts(store):
    assert spending(store, budget=1).invoke(thread_id="t").reason == "budget"

    assert spending(store, budget=9).invoke(thread_id="t").status == "paused"


def test_a_paused_thread_refuses_a_new_budget_below_what_it_has_spent(store):
    runner = spending(store)
    runner.invoke(thread_id="t", budget=9)

    with pytest.raises(InputError, match=r"has spent \$2.00"):
        runner.invoke(thread_id="t", budget=1.5)

    assert runner.invoke(thread_id="t", budget=9).status == "completed"
