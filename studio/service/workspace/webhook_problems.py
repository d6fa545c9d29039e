"""What is wrong with a graph's webhooks that only its project shows: a secret not set, a name taken."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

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


def webhook_problems(project: Project, graph: Graph) -> list[Problem]:
    """Neither keeps the graph from running, so both are warnings."""
    return [
        trigger_problem(graph, name, setting, message, is_error=False)
        for name, trigger in graph.triggers.items()
        if trigger.enabled and trigger.webhook
        for setting, message in (*_rivals(project, graph, name), *_secret(graph, trigger))
    ]


def _rivals(project: Project, graph: Graph, name: str) -> Iterator[tuple[str, str]]:
    hook, file = graph.triggers[name].webhook or "", graph.file and graph.file.resolve()
    rivals = [
        entry.path
        for entry in project.graphs()
        if project.folder / entry.path != file and any(each.takes(hook) for each in entry.triggers.values())
    ]
    rivals += [
        f'the trigger "{key}"' for key, each in graph.triggers.items() if key != name and each.takes(hook)
    ]
    if rivals:
        yield "webhook", shared_name(hook, rivals)


def _secret(graph: Graph, trigger: Trigger) -> Iterator[tuple[str, str]]:
    try:
        if trigger.secret_variable and not Variables(graph.folder).secret(trigger.secret_variable):
            yield "secret_env", unset_secret(trigger)
    except StudioError as error:  # .env cannot be read
        yield "secret_env", str(error)
