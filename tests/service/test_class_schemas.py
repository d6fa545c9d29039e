"""A server checks values by a class's JSON Schema, and never imports the class."""

import os

import pytest

from studio.errors import InputError
from studio.service.approvals import open_pauses, view_of
from tests.service.working import at_work, reaches

STEPS = """
import datetime, os, pydantic

with open("importers", "a") as file:
    print(os.getpid(), file=file)

class Invoice(pydantic.BaseModel):
    date: datetime.date

    @pydantic.field_validator("date")
    def is_recent(cls, date):
        assert date.year > 2000, "too old"
        return date
"""
GRAPH = """
state:
  invoice: {type: object, schema: "steps.py:Invoice"}
  booked: {}
nodes:
  check: {kind: approval, edit: [invoice]}
  book: {kind: set, values: {booked: invoice.date}}
edges: [{from: START, to: check}, {from: check, to: book}]
"""
GOOD, BAD, OLD = ({"invoice": {"date": date}} for date in ("2026-11-04", "31/31/26", "1999-01-01"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "steps.py").write_text(STEPS)
    (tmp_path / "g.graph.yaml").write_text(GRAPH)
    return tmp_path


def test_a_class_checks_what_people_give_through_a_server(folder):
    async def scenario(studio):
        async def fails(thread):
            summary = await reaches(studio, thread, "failed", "completed", "paused")
            assert summary.status == "failed"
            run = studio.dispatcher.threads.get(thread)
            assert "too old. Edit the state, then resume." in run.error["message"]
            assert run.state["booked"] is None

        with pytest.raises(InputError, match="Date must be a date"):
            await studio.runs.start("g.graph.yaml", BAD)
        await fails(await studio.runs.start("g.graph.yaml", OLD))

        thread = await studio.runs.start("g.graph.yaml", GOOD)
        await reaches(studio, thread, "paused")
        view = view_of(studio.database, *open_pauses(studio.database, thread))
        assert view.channels["invoice"].json_schema["properties"]["date"]["format"] == "date"
        assert await studio.runs.file_changes([view.thread]) == {}
        with pytest.raises(InputError, match="Date must be a date"):
            await studio.runs.answer(thread, "approve", updates=BAD)
        await studio.runs.answer(thread, "approve", updates=OLD)
        await fails(thread)
        await studio.runs.resume(thread)
        await fails(thread)
        await studio.runs.update_state(thread, GOOD)
        await studio.runs.resume(thread)
        assert (await reaches(studio, thread, "failed", "completed")).status == "completed"
        assert studio.dispatcher.threads.get(thread).state["booked"] == "2026-11-04"

        (folder / "steps.py").write_text(
            STEPS.replace("date: datetime.date", "date: datetime.date\n    total: int")
        )
        with pytest.raises(InputError, match="Total is needed"):
            await studio.runs.start("g.graph.yaml", GOOD)
        thread = await studio.runs.start("g.graph.yaml")
        await reaches(studio, thread, "paused")
        with pytest.raises(InputError, match="Total is needed"):
            await studio.runs.answer(thread, "approve", updates=GOOD)

    at_work(folder, scenario)
    assert str(os.getpid()) not in (folder / "importers").read_text().split()


def test_a_thread_does_not_finish_on_an_answer_that_the_class_refuses(folder):
    (folder / "g.graph.yaml").write_text(GRAPH.replace("to: book", "to: FINISH"))

    async def scenario(studio):
        thread = await studio.runs.start("g.graph.yaml", GOOD)
        await reaches(studio, thread, "paused")
        await studio.runs.update_state(thread, OLD)
        await studio.runs.answer(thread, "approve")
        assert (await reaches(studio, thread, "failed", "completed")).status == "failed"
        await studio.runs.update_state(thread, GOOD)
        await studio.runs.resume(thread)
        assert (await reaches(studio, thread, "failed", "completed", "paused")).status == "paused"

        other = await studio.runs.start("g.graph.yaml", GOOD)
        await reaches(studio, other, "paused")
        await studio.runs.answer(other, "approve", updates=OLD)
        assert (await reaches(studio, other, "failed", "completed")).status == "failed"
        await studio.runs.update_state(other, GOOD)
        await studio.runs.resume(other)
        assert (await reaches(studio, other, "failed", "completed", "paused")).status == "completed"

    at_work(folder, scenario)


def test_a_class_that_cannot_be_imported_fails_the_run_with_the_reason(folder):
    (folder / "steps.py").write_text(STEPS + "\n1 / 0\n")

    async def scenario(studio):
        thread = await studio.runs.start("g.graph.yaml", GOOD)
        await reaches(studio, thread, "failed")
        return studio.dispatcher.threads.get(thread).error["message"]

    assert "Importing steps.py raised ZeroDivisionError" in at_work(folder, scenario)
