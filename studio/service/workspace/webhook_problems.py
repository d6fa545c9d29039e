"""What is wrong with a graph's webhooks that only its project shows: a secret not set, a name taken."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from studio.errors import Problem, StudioError
from studio.graph.checks.triggers import trigger_problem
from studio.graph.model import Graph
from studio.graph.triggers import Trigger
from studio.secrets import Variables
from studio.service.workspace.project import Project


def unset_secret(trigger: Trigger) -> str:
    variable = trigger.secret_variable or 'The variable that "secret_env" must name'
    return f"{variable} is not set, so every request is refused. Set it in the environment or in .env."


def shared_name(name: str, graphs: Iterable[str]) -> str:
    return (
        f'The webhook "{name}" is also in {", ".join(sorted(set(graphs)))}, so neither takes requests. '
        "Rename or disable one."
    )


def why_no_secret(trigger: Trigger, folder: Path) -> str | None:
    try:
        variable = trigger.secret_variable
        return unset_secret(trigger) if variable and not Variables(folder).secret(variable) else None
    except StudioError as error:  # .env cannot be read
        return str(error)


def webhook_problems(project: Project, graph: Graph) -> list[Problem]:
    """Neither keeps the graph from running, so both are warnings."""
    return [
        trigger_problem(graph, name, setting, message, is_error=False)
        for name, trigger in graph.triggers.items()
        if trigger.enabled and trigger.webhook
        for setting, message in (
            ("webhook", _why_taken(project, graph, name)),
            ("secret_env", why_no_secret(trigger, graph.folder)),
        )
        if message
    ]


def _why_taken(project: Project, graph: Graph, name: str) -> str | None:
    hook, file = graph.triggers[name].webhook or "", graph.file and graph.file.resolve()
    rivals = [
        entry.path
        for entry in project.graphs()
        if project.folder / entry.path != file and any(each.takes(hook) for each in entry.triggers.values())
    ]
    rivals += [
        f'the trigger "{key}"' for key, each in graph.triggers.items() if key != name and each.takes(hook)
    ]
    return shared_name(hook, rivals) if rivals else None
