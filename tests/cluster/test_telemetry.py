"""Temporal's workers send the spans of what they run."""

from tests.live_server import until
from tests.test_telemetry import Collector, attributes


def test_a_worker_sends_the_spans_of_a_run_its_node_and_its_call(site):
    with Collector() as collector:
        site.workers(1, **collector.env)
        site.store("review", "traced")

        (run,) = until(lambda: collector.spans("invoke_workflow"), "the run's span")

    (node,), (call,) = collector.spans("invoke_agent"), collector.spans("chat")
    assert (node.parent_span_id, call.parent_span_id) == (run.span_id, node.span_id)
    assert attributes(run)["gen_ai.conversation.id"] == "traced"
    assert not any(b"confidential" in body for body in collector.bodies)
