"""Passing over a pinned node."""

from __future__ import annotations

from collections.abc import Iterable

from studio.engine import routing
from studio.engine.journal import Outcome
from studio.engine.pins import Address, NodeOutput, PinMisfit
from studio.engine.plan import CompiledNode, Plan
from studio.engine.records import Carry, StepDraft
from studio.engine.stepper import Stepper
from studio.engine.tasks import Task
from studio.errors import StudioError


def can_be_skipped(compiled: CompiledNode | None) -> bool:
    return compiled is not None and (compiled.executor is not None or compiled.child is not None)


def skip(stepper: Stepper, task: Task, output: NodeOutput) -> None:
    """Make the node's step from its pin. One that does not fit fails the run: no handler hides that."""
    state, area, name = stepper.seen(task), task.area, task.compiled.name
    stepper.enter(task)
    carry: Carry = {}
    more: StepDraft = {"work": True, "from_pin": True}
    try:
        writes = stepper.within_bounds(task, output.writes(area.plan.channels, state, area.scope.private))
        if output.goto is not None:
            routing.jumps(task.compiled, area.scope, output.goto)
            carry["goto"] = more["goto"] = list(output.goto)
    except Exception as error:
        why = str(error) if isinstance(error, StudioError) else f"{type(error).__name__}: {error}"
        misfit = PinMisfit(f'The pinned output of "{name}" no longer fits, so edit or unpin it. {why}')
        described = stepper.described(task, misfit)
        stepper.failure(task, described, handled=False)
        stepper.stop(Outcome("failed", described["message"], None, described, misfit))
    else:
        stepper.conclude(task, writes, carry, "node", more)


def warn_of_strays(stepper: Stepper, addresses: Iterable[Address]) -> None:
    """A run may go on with an earlier version of the graph than the one that was pinned."""
    for address in addresses:
        if not can_be_skipped(_node_at(stepper.plan, address)):
            message = (
                f'The pin of "{"/".join(address)}" is not used: this run\'s graph has no such work node.'
            )
            stepper.outbox.warn(None, (), {"message": message})


def _node_at(plan: Plan | None, address: Address) -> CompiledNode | None:
    node = None
    for name in address:
        node = plan.nodes.get(name) if plan else None
        plan = node.child if node else None
    return node
