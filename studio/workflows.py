"""Ready-made workflows. Each function returns an ordinary graph, to run, change, save or draw.

They hold no Python, only prompts and expressions, and they route on the fields of structured replies,
never on words found in a text.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

from studio.errors import GraphError
from studio.graph.agent import Agent
from studio.graph.channels import Channel
from studio.graph.fields import END, START, Json
from studio.graph.model import MAX_ITERATIONS
from studio.sdk.graph import StateGraph

__all__ = ["chat_agent", "debate", "pipeline", "plan_and_execute", "supervisor", "writer_and_critic"]

_TASK = Channel(type="string", required=True)
_TEXT = Channel(type="string", default="")
_COUNT = Channel(type="integer", default=0)
_OBJECT = Channel(type="object")
_MESSAGES = Channel(type="messages", default=[])
_TASK_AS_MESSAGE = "[{'role': 'user', 'content': task}]"


def pipeline(stages: Mapping[str, Agent]) -> StateGraph:
    """Each agent in turn works on what the one before it made of `task`."""
    _check_names(stages, "stages", at_least=1)
    graph = StateGraph(
        {"task": _TASK, "result": _TEXT}, name="Pipeline", output="result", agents=dict(stages)
    )
    for number, name in enumerate(stages):
        prompt = "The task: {{ task }}\n\nThe work so far:\n{{ result }}" if number else "{{ task }}"
        graph.add_node(name, kind="llm", agent=name, prompt=prompt, into="result")
    _chain(graph, START, *stages, END)
    return graph


def supervisor(manager: Agent, workers: Mapping[str, Agent], *, max_turns: int = 10) -> StateGraph:
    """A manager hands `task` from worker to worker until it has the result.

    After `max_turns` turns of the manager the run is stopped, and can be resumed.
    """
    _check_names(workers, "workers", at_least=1, taken=("brief", "manager", "report", "finish", "default"))
    for name, agent in {"manager": manager, **workers}.items():
        if not isinstance(agent, Agent):
            raise GraphError(
                f'"{name}" is {agent!r:.80}. Give an agent, such as Agent(model="PROVIDER:NAME").'
            )
    team = "\n".join(f"- {name}: {worker.instructions or 'a worker'}" for name, worker in workers.items())
    duty = (
        f"You manage these workers:\n{team}\n"
        "Set `next` to the one who should act, and `message` to their assignment. "
        'Once the task is done, set `next` to "finish" and `message` to the full result.'
    )
    instructions = f"{manager.instructions}\n\n{duty}" if manager.instructions else duty
    graph = StateGraph(
        {"task": _TASK, "conversation": _MESSAGES, "decision": _OBJECT, "result": _TEXT},
        name="Supervisor",
        output="result",
        agents={"manager": manager.model_copy(update={"instructions": instructions}), **workers},
        max_iterations=_positive(max_turns, "max_turns"),
    )
    graph.add_node("brief", kind="set", values={"conversation": _TASK_AS_MESSAGE})
    graph.add_node(
        "manager",
        kind="llm",
        agent="manager",
        messages="conversation",
        schema=_object(next={"type": "string", "enum": [*workers, "finish"]}, message={"type": "string"}),
        into="decision",
        router="decision.next",
    )
    _chain(graph, START, "brief", "manager")
    for name in workers:
        graph.add_node(name, kind="llm", agent=name, messages="conversation")
        graph.add_edge("manager", name, route=name)
        graph.add_edge(name, "manager")
    graph.add_node("report", kind="set", values={"result": "decision.message"})
    graph.add_edge("manager", "report", route="finish")
    graph.add_edge("report", END)
    return graph


def debate(debaters: Mapping[str, Agent], judge: Agent, *, max_rounds: int = 3) -> StateGraph:
    """The debaters argue `task` in turn, until the judge has heard enough or the rounds are up."""
    _check_names(debaters, "debaters", at_least=2, taken=("open", "judge", "tally", "settled"))
    graph = StateGraph(
        {"task": _TASK, "conversation": _MESSAGES, "ruling": _OBJECT, "rounds": _COUNT, "result": _TEXT},
        name="Debate",
        output="result",
        agents={**debaters, "judge": judge},
        max_iterations=max(_positive(max_rounds, "max_rounds"), MAX_ITERATIONS),
    )
    graph.add_node("open", kind="set", values={"conversation": _TASK_AS_MESSAGE, "rounds": 0})
    for name in debaters:
        graph.add_node(name, kind="llm", agent=name, messages="conversation")
    graph.add_node(
        "judge",
        kind="llm",
        agent="judge",
        prompt=(
            "{% for turn in conversation if turn.role != 'tool' and turn.content %}"
            "{{ turn.name | default('The question') }}: {{ turn.content }}\n\n{% endfor %}"
            "Give your `verdict` on this debate so far. Set `done` if another round would not change it."
        ),
        schema=_object(verdict={"type": "string"}, done={"type": "boolean"}),
        into="ruling",
    )
    graph.add_node("tally", kind="set", values={"rounds": "rounds + 1", "result": "ruling.verdict"})
    graph.add_node("settled", kind="decision", condition=f"ruling.done or rounds >= {max_rounds}")
    _chain(graph, START, "open", *debaters, "judge", "tally", "settled")
    graph.add_edge("settled", END, route="true")
    graph.add_edge("settled", next(iter(debaters)), route="false")
    return graph


def writer_and_critic(writer: Agent, critic: Agent, *, max_drafts: int = 3) -> StateGraph:
    """The writer revises until the critic approves or the drafts are up. `review.approved` tells which."""
    graph = StateGraph(
        {"task": _TASK, "result": _TEXT, "review": _OBJECT, "drafts": _COUNT},
        name="Writer and critic",
        output="result",
        agents={"writer": writer, "critic": critic},
        max_iterations=max(_positive(max_drafts, "max_drafts"), MAX_ITERATIONS),
    )
    graph.add_node("begin", kind="set", values={"drafts": 0})
    graph.add_node(
        "write",
        kind="llm",
        agent="writer",
        prompt=(
            "{{ task }}{% if drafts %}\n\nYour last draft:\n{{ result }}\n\n"
            "Revise it to meet this feedback:\n{{ review.feedback }}{% endif %}"
        ),
        into="result",
    )
    graph.add_node(
        "critique",
        kind="llm",
        agent="critic",
        prompt=(
            "The task: {{ task }}\n\nThe draft:\n{{ result }}\n\n"
            "Give `feedback`, and say if it is `approved`."
        ),
        schema=_object(feedback={"type": "string"}, approved={"type": "boolean"}),
        into="review",
    )
    graph.add_node("tally", kind="set", values={"drafts": "drafts + 1"})
    graph.add_node("good", kind="decision", condition=f"review.approved or drafts >= {max_drafts}")
    _chain(graph, START, "begin", "write", "critique", "tally", "good")
    graph.add_edge("good", END, route="true")
    graph.add_edge("good", "write", route="false")
    return graph


def plan_and_execute(planner: Agent, executor: Agent, *, max_steps: int = 10) -> StateGraph:
    """The planner splits `task` into steps, the executor does them in order, and the planner sums up."""
    done_so_far = "{% for text in outcomes %}{{ plan.steps[loop.index0] }}\n{{ text }}\n\n{% endfor %}"
    steps = {"type": "array", "items": {"type": "string"}, "maxItems": _positive(max_steps, "max_steps")}
    outcomes = Channel(type="list", default=[])
    graph = StateGraph(
        {"task": _TASK, "plan": _OBJECT, "outcome": _TEXT, "outcomes": outcomes, "result": _TEXT},
        name="Plan and execute",
        output="result",
        agents={"planner": planner, "executor": executor},
    )
    graph.add_node("begin", kind="set", values={"outcomes": []})
    graph.add_node(
        "plan",
        kind="llm",
        agent="planner",
        prompt=f"Split this task into at most {max_steps} `steps`: {{{{ task }}}}",
        schema=_object(steps=steps),
        into="plan",
    )
    graph.add_node("each step", kind="loop", times="len(plan.steps)")
    graph.add_node(
        "execute",
        kind="llm",
        agent="executor",
        prompt="The task: {{ task }}\n\n"
        + done_so_far
        + "Do this step now: {{ plan.steps[outcomes | length] }}",
        into="outcome",
    )
    graph.add_node("record", kind="set", values={"outcomes": "outcomes + [outcome]"})
    graph.add_node(
        "sum up",
        kind="llm",
        agent="planner",
        prompt=done_so_far + "From these steps, give the result of the task: {{ task }}",
        into="result",
    )
    _chain(graph, START, "begin", "plan", "each step", "sum up", END)
    graph.add_edge("each step", "execute", route="body")
    _chain(graph, "execute", "record", "each step")
    return graph


def chat_agent(assistant: Agent, *, keep: int | None = None) -> StateGraph:
    """One agent, with its tools, answers `messages`. New input to the same thread is the next turn."""
    messages = Channel(type="messages", default=[], keep=None if keep is None else _positive(keep, "keep"))
    graph = StateGraph(
        {"messages": messages, "result": _TEXT},
        name="Chat agent",
        output="result",
        agents={"assistant": assistant},
    )
    graph.add_node("answer", kind="llm", agent="assistant", messages="messages", into="result")
    _chain(graph, START, "answer", END)
    return graph


def _chain(graph: StateGraph, *names: str) -> None:
    for source, target in pairwise(names):
        graph.add_edge(source, target)


def _object(**fields: Json) -> dict[str, Json]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _positive(number: int, name: str) -> int:
    if not isinstance(number, int) or number < 1:
        raise GraphError(f"`{name}` must be a whole number from 1 up, not {number!r}.")
    return number


def _check_names(agents: Mapping[str, Agent], what: str, at_least: int, taken: tuple[str, ...] = ()) -> None:
    if not isinstance(agents, Mapping) or len(agents) < at_least:
        raise GraphError(
            f'Give `{what}` as a dict of {at_least} or more agents, such as {{"name": Agent(...)}}.'
        )
    for name in agents:
        if name in taken:
            raise GraphError(
                f'The workflow itself uses the name "{name}". Give that one of the {what} another.'
            )
