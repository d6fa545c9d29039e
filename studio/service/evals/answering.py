"""Answering the pauses of a case's thread from the case's `answers`. It blocks."""

from __future__ import annotations

from collections.abc import Mapping

from studio.errors import AlreadyAnswered, Conflict, StoreError, StudioError
from studio.graph.fields import Json
from studio.runtime.run import Pause
from studio.runtime.threads import Threads
from studio.service.evals.files.model import Case, answer_key
from studio.store import experiments
from studio.store.database import Database
from studio.store.rows import ThreadRow

MOST_ANSWERS = 100  # at one node of one map item or subgraph call


def answer_pauses(database: Database, thread: ThreadRow, answers: Mapping[str, Json] | None) -> str | None:
    """Answer all the pauses that have an answer, which leaves the thread ready. If none has, say why."""
    threads, case = Threads(database), Case("", {}, answers=dict(answers or {}))
    with database.read() as connection:
        counts = experiments.answered(connection, thread.key)
    pending, faults = threads.pending(thread.id), {}
    for pause in pending:
        if (place := (pause.path, pause.node)) in faults:
            continue  # it would get the answer that is meant for the pause before it
        if fault := _answer(threads, thread.id, pause, case, counts[place] + 1):
            faults[place] = fault
        counts[place] += 1
    if all((pause.path, pause.node) in faults for pause in pending):
        return next(iter(faults.values()), None)
    return None


def _answer(threads: Threads, thread_id: str, pause: Pause, case: Case, number: int) -> str | None:
    where = answer_key([*(part for part in pause.path if isinstance(part, str)), pause.node])
    if pause.kind == "step":
        return f'It was held in the debugger at "{where}".'
    given = case.answer_for(pause.node, number, pause.path)
    if given is None and not (pause.kind == "signal" and pause.deadline):
        choices = f" The choices are: {', '.join(pause.choices)}." if pause.choices else ""
        if number > 1:
            return f'It paused at "{where}" {number} times. Add another to that list of answers.{choices}'
        example = pause.choices[0] if pause.choices else "YOUR ANSWER"
        advice = f"Add to the case: answers: {{{pause.node}: {example}}}."
        return f'It paused at "{where}", and the case has no answer for that. {advice}{choices}'
    if number > MOST_ANSWERS:
        return (
            f'It paused at "{where}" again after {MOST_ANSWERS} answers. '
            "Give that node a list of answers, whose last one ends the loop."
        )
    try:
        if given is None:
            threads.skip_wait(thread_id, pause.id, times_out=True)
        elif pause.kind == "signal":
            value = given.choice if given.value is None else given.value
            threads.signal(thread_id, pause.data["signal"], value, pause=pause.id)
        else:
            threads.answer(
                thread_id,
                given.choice,
                value=given.value,
                pause=pause.id,
                updates=dict(given.updates),
                comment=given.comment,
                by="eval",
            )
    except StoreError:
        raise
    except (AlreadyAnswered, Conflict):
        pass  # a person was quicker
    except StudioError as error:
        return f'The case\'s answer for "{where}" does not fit. {error}'
    return None
