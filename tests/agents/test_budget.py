from decimal import Decimal

from tests.agents.graphs import data_of, failure, one_node
from tests.agents.loopback import Turn

A_CENT_A_CALL = {"input": 10, "output": 0}


def look():
    return "nothing"


def test_the_budget_stops_a_tool_loop_which_goes_on_under_a_higher_one(server):
    server.will(*[Turn(calls=[("look", {})])] * 3, "Done.")
    runner = one_node(server.agent(tools=[look], price=A_CENT_A_CALL))

    run = runner.invoke(thread_id="t", budget=0.02)
    assert (run.status, len(server.requests)) == ("stopped", 2)
    assert "budget" in run.reason

    assert runner.invoke(thread_id="t", budget=0.05).state["reply"] == "Done."
    assert (len(server.requests), runner.cost_report("t").total) == (4, Decimal("0.04"))


def test_a_node_that_catches_every_exception_cannot_outspend_the_budget(server):
    def stubborn(state, ctx):
        for _ in range(5):
            try:
                ctx.agents["writer"].chat("Again")
            except Exception:
                continue

    server.will(*["Hi"] * 5)
    runner = one_node(server.agent(price=A_CENT_A_CALL), kind="function", call=stubborn)

    assert (runner.invoke(budget=0.01).status, len(server.requests)) == ("stopped", 1)


def test_under_a_budget_a_model_with_no_known_price_is_refused(server):
    assert "no known price" in failure(one_node(server.agent(model="openai:homemade")), budget=1)
    assert server.requests == []


def test_a_server_that_reports_no_usage_costs_an_unknown_amount_and_the_budget_warns(server):
    server.will(Turn("Hi", tokens=None))
    runner = one_node(server.agent())
    events = []

    runner.invoke(budget=1, on_event=events.append)

    assert runner.cost_report().total is None
    assert "reported no usage" in data_of(events, "warning")[0]["message"]
