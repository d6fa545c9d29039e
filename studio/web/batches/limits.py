"""The fields for a batch's budget and its number of rows at a time."""

from __future__ import annotations

import re
from decimal import Decimal

from studio.errors import InputError
from studio.service.batch.batches import Limits
from studio.service.batch.stored import MAX_CONCURRENCY, check_concurrency
from studio.web.figures import price
from studio.web.kit import Field, TextBox

_DOLLARS = re.compile(r"\$? ?(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})", re.ASCII)


class LimitFields:
    """A budget has to be above what is `spent`."""

    def __init__(self, limits: Limits, spent: Decimal = Decimal(0), noun: str = "row") -> None:
        self._spent, self._noun = spent, noun
        at_a_time = f"{noun.capitalize()}s at a time"
        hint = f"For all {noun}s together, with the {price(spent, precise=True)} spent so far."
        with Field(
            "Budget in US dollars", hint if spent else f"For all {noun}s together."
        ) as self._budget_field:
            budget = "" if limits.budget is None else f"{limits.budget:f}"
            self._budget = TextBox(
                "Budget", budget, placeholder="No limit", on_edit=lambda _: self._budget_field.say(None)
            )
        with Field(at_a_time, f"From 1 to {MAX_CONCURRENCY}.") as self._count_field:
            self._count = TextBox(
                at_a_time, str(limits.concurrency), on_edit=lambda _: self._count_field.say(None)
            )

    def read(self) -> Limits | None:
        """`None` if a field is at fault, which then says why."""
        budget, count, faults = None, 0, 0
        try:
            budget = self._read_budget(self._budget.value.strip())
        except InputError as error:
            self._budget_field.say(str(error))
            faults += 1
        try:
            text = self._count.value.strip()
            check_concurrency(count := int(text) if text.isdecimal() and len(text) < 9 else 0)
        except InputError as error:
            self._count_field.say(str(error))
            faults += 1
        return None if faults else Limits(budget, count)

    def _read_budget(self, text: str) -> Decimal | None:
        if not text:
            return None
        if not (found := _DOLLARS.fullmatch(text)):
            raise InputError("Give an amount such as 5 or 0.50, or leave it empty for no limit.")
        if (budget := Decimal(found[1])) <= self._spent:
            raise InputError(
                f"Give more than {price(self._spent, precise=True)}, or no {self._noun} could start."
            )
        return budget
