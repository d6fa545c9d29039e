"""Temporal's workers deliver notifications, with no server."""

from studio.graph.notify import Notify
from tests.receivers import Receiver


def test_a_worker_posts_a_pause_and_the_end(staffed):
    with Receiver() as receiver:
        notify = [Notify(on=["pause", "completed"], url=f"{receiver.url}/hook")]
        thread = staffed.threads.start(staffed.graph("review").model_copy(update={"notify": notify}))
        receiver.gets("/hook")

        staffed.threads.answer(thread, "approve")

        receiver.gets("/hook", 2)
        assert receiver.events("/hook") == ["pause", "completed"]
