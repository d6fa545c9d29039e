"""An unattended server takes queued input, also after it has lost a worker."""

import os
import signal

from tests.service.working import at_work, graph, holds, reaches


def test_queued_input_outlives_its_worker_and_nobody_has_to_resume(tmp_path):
    path = graph(tmp_path, "wait")

    async def scenario(studio):
        thread = await studio.runs.start(path, {"said": "one"})
        pid = await holds(lambda: studio.threads.state(thread).get("pid"))
        for said in ("two", "three"):
            await studio.runs.start(path, {"said": said}, thread_id=thread, if_unfinished="queue")
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        (tmp_path / "go").touch()
        await reaches(studio, thread, "completed")
        return [step.updates.get("said", step.node) for step in studio.threads.history(thread)]

    steps = at_work(tmp_path, scenario, unattended=True)

    assert steps == [each for said in ("one", "two", "three") for each in (said, "first", "it")]
