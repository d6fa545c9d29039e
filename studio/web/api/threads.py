"""Routes that start, read, steer and remove threads. Each calls what the editor calls."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Response

from studio.errors import NotFound, StudioError
from studio.runtime.notify.failures import try_again
from studio.runtime.overlays import drawn_run
from studio.service.approvals import entry_of
from studio.store.listing import Filter
from studio.web.api import bodies, diagrams
from studio.web.api.access import open_to
from studio.web.api.progress import GOING_ON, as_it_stands, waited_for
from studio.web.api.shapes import Asking, Page, Pause, Status, Step, Thread, ThreadSummary
from studio.web.api.wire import JsonResponse, Limit, Offset, TheCaller, TheStudio, ThreadId, new_router

router = new_router("Threads")
_ONE = "/threads/{thread_id:path}"
_METHODS = {"state": "PATCH"} | dict.fromkeys(("answer", "resume", "stop", "notify", "fork"), "POST")
_ANSWERED = GOING_ON | {
    200: {
        "model": Thread | Asking,
        "description": "The thread, at rest. A token that may not read it gets the answered pause, at once.",
    }
}


@router.post("/threads", responses=GOING_ON)
@open_to("start")
async def start_run(studio: TheStudio, caller: TheCaller, body: bodies.Start) -> Response:
    """Run a graph, as `invoke` does. A run that fails is no error here: see the thread's `status`."""
    thread_id = await studio.runs.start(
        body.graph,
        body.input,
        thread_id=body.thread_id,
        once=body.once,
        if_unfinished=body.if_unfinished,
        latest=body.latest,
        options=body.options,
        caller=caller,
    )
    return await waited_for(studio, thread_id, body)


@router.get("/threads", response_model=Page[ThreadSummary])
@open_to("read")
def list_threads(
    studio: TheStudio,
    caller: TheCaller,
    status: Annotated[list[Status] | None, Query()] = None,
    graph: str | None = None,
    parent: Annotated[str | None, Query(description="Only the forks of this thread.")] = None,
    search: Annotated[str, Query(description="Text within the id, the graph's path or its name.")] = "",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """Newest first."""
    wanted = Filter(status or (), graph, search, parent=parent, reach=caller.reach("read"))
    items = [ThreadSummary.of(each) for each in studio.threads.summaries(wanted, limit=limit, offset=offset)]
    return JsonResponse({"items": items, "total": studio.threads.count(wanted)})


@router.get(f"{_ONE}/history", response_model=Page[Step])
@open_to("read")
def read_history(
    studio: TheStudio,
    thread_id: ThreadId,
    state: Annotated[bool, Query(description="Give the whole state after each step too.")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """Oldest first. Step 0 is the input."""
    steps, total = studio.histories.page(thread_id, limit, offset)
    return JsonResponse(
        {"items": [Step.of(step, state=step.state if state else None) for step in steps], "total": total}
    )


@router.get(f"{_ONE}/diagram", response_class=Response, responses=diagrams.RESPONSES)
@open_to("view")
def draw_thread(studio: TheStudio, thread_id: ThreadId, look: Annotated[diagrams.Look, Query()]) -> Response:
    """The version of the graph that it runs on, with the path taken and each node's visits, time and cost."""
    graph, overlay = drawn_run(studio.threads, thread_id)
    with suppress(StudioError):  # Its file may be gone, and then the layout is automatic.
        saved = studio.project.read_graph(studio.threads.summary(thread_id).graph)
        graph = graph.model_copy(update={"layout": saved.layout, "notes": saved.notes})
    return look.draw(graph, overlay)


# Before the other POST routes, since a signal may be named "stop".
@router.post(f"{_ONE}/signals/{{name}}", responses=GOING_ON)
@open_to("continue")
async def send_signal(
    studio: TheStudio, caller: TheCaller, thread_id: ThreadId, name: str, body: bodies.Signal
) -> Response:
    """One that comes early is kept. The header `Studio-Signal` says `delivered`, `kept` or `repeated`."""
    delivery = await studio.runs.signal(thread_id, name, body.value, key=body.key, caller=caller)
    response = await waited_for(studio, thread_id, body)
    response.headers["Studio-Signal"] = delivery
    return response


@router.post(f"{_ONE}/answer", responses=_ANSWERED)
@open_to("answer")
async def answer_pause(
    studio: TheStudio, caller: TheCaller, thread_id: ThreadId, body: bodies.Answer
) -> Response:
    """Answer a pause and go on. A second answer to one pause is a 409."""
    answer = {name: value for name, value in body if name not in bodies.Waiting.model_fields}
    pause = await studio.runs.answer(thread_id, caller=caller, **answer)
    thread = await asyncio.to_thread(studio.threads.summary, thread_id)
    if caller.may("read", thread.graph, thread.owner):
        return await waited_for(studio, thread_id, body)
    if (entry := await asyncio.to_thread(entry_of, studio.database, pause.id)) is None:
        raise NotFound(f'Thread "{thread_id}" was answered, and has been deleted since.')
    return JsonResponse(Asking.of(entry, **Pause.of(entry.pause)))


@router.post(f"{_ONE}/resume", responses=GOING_ON)
@open_to("continue")
async def resume_thread(
    studio: TheStudio, caller: TheCaller, thread_id: ThreadId, body: bodies.Resume
) -> Response:
    """Go on, past any pending interrupts. Approvals and questions stay until they are answered."""
    await studio.runs.resume(thread_id, latest=body.latest, options=body.options, caller=caller)
    return await waited_for(studio, thread_id, body)


@router.post(f"{_ONE}/stop", responses=GOING_ON)
@open_to("continue")
async def stop_thread(
    studio: TheStudio, caller: TheCaller, thread_id: ThreadId, body: bodies.Waiting
) -> Response:
    """The thread can be resumed later."""
    await studio.runs.stop(thread_id, caller)
    return await waited_for(studio, thread_id, body)


@router.post(f"{_ONE}/notify", response_model=Thread)
async def notify_again(studio: TheStudio, thread_id: ThreadId) -> Response:
    """Have its failed notifications tried again now, also those that were given up. It does not wait."""
    await asyncio.to_thread(try_again, studio.database, thread_id)
    return await as_it_stands(studio, thread_id)


@router.patch(f"{_ONE}/state", response_model=Thread)
async def edit_state(studio: TheStudio, thread_id: ThreadId, body: bodies.Edit) -> Response:
    """Change the state of a thread that is not running. The edit is recorded as a step."""
    await studio.runs.update_state(thread_id, body.updates, reduce=body.reduce)
    return await as_it_stands(studio, thread_id)


@router.post(f"{_ONE}/fork", response_model=Thread, status_code=201)
async def fork_thread(studio: TheStudio, thread_id: ThreadId, body: bodies.Fork) -> Response:
    """A new thread from the steps up to the given one. It is left `ready`: resume it to run it."""
    new_id = await studio.runs.fork(
        thread_id, body.step, body.updates, latest=body.latest, new_id=body.thread_id, go_on=False
    )
    return await as_it_stands(studio, new_id, going=201)


@router.get(_ONE, response_model=Thread)
@open_to("read")
async def read_thread(studio: TheStudio, thread_id: ThreadId) -> Response:
    try:
        return await as_it_stands(studio, thread_id)
    except NotFound as error:
        _, slash, last = thread_id.rpartition("/")
        if not slash or last not in _METHODS:
            raise
        raise NotFound(f"{error} If you meant the route /{last}, it takes {_METHODS[last]}.") from None


@router.delete(_ONE, status_code=204)
async def delete_thread(studio: TheStudio, thread_id: ThreadId) -> None:
    """Its forks stay, and so does what it spent. A running thread must be stopped first."""
    await studio.runs.delete(thread_id)
