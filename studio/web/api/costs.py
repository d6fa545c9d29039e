"""Routes that read the cost ledger, as JSON or as CSV."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from studio.runtime.costs import CostReport, cost_report
from studio.store import ledger
from studio.store.spending import within
from studio.web.api.access import open_to
from studio.web.api.shapes import Costs
from studio.web.api.wire import JsonResponse, TheCaller, TheStudio, ThreadId, new_router

router = new_router("Costs")
_RESPONSES: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class Report(BaseModel):
    by: list[Literal["agent", "model", "node", "thread", "day", "graph", "outcome"]] = ["agent"]
    format: Literal["json", "csv"] = "json"

    def of(self, report: CostReport) -> Response:
        if self.format == "json":
            return JsonResponse(report.to_dict())
        return Response(report.to_csv(), media_type="text/csv")


class PartOfTheLedger(Report):
    graph: str | None = None
    since: float | None = Field(default=None, allow_inf_nan=False, description="Unix seconds.")
    before: float | None = Field(default=None, allow_inf_nan=False, description="Unix seconds.")


@router.get("/costs", response_model=Costs, responses=_RESPONSES)
@open_to("read")
def read_costs(studio: TheStudio, caller: TheCaller, wanted: Annotated[PartOfTheLedger, Query()]) -> Response:
    """What all threads have spent, deleted ones too."""
    where = within(wanted.since, wanted.before, wanted.graph) + caller.reach("read").ledger()
    with studio.database.read() as connection:
        entries = ledger.entries(connection, None, *where)
    return wanted.of(CostReport(entries, wanted.by))


@router.get("/threads/{thread_id:path}/costs", response_model=Costs, responses=_RESPONSES)
@open_to("read")
def read_thread_costs(studio: TheStudio, thread_id: ThreadId, wanted: Annotated[Report, Query()]) -> Response:
    return wanted.of(cost_report(studio.database, thread_id, wanted.by))
