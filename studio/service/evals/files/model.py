"""An eval file, once it has been read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from studio.engine.gates import address
from studio.errors import NotFound, Problem, did_you_mean
from studio.graph.agent import Agent
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.model import Graph
from studio.graph.python.references import relative_path
from studio.runtime.bundle import Bundle
from studio.service.evals.files.finding import eval_name

FACTS = ("input", "expected", "output", "state", "path", "cost", "seconds")
PARAMETER_ADVICE = f"A check takes any of {', '.join(FACTS)} by name, or all of them as `case`."


@dataclass(frozen=True)
class JudgeCheck:
    judge: str  # one of the eval's `agents`, or else of the graph's
    rubric: str


@dataclass(frozen=True)
class FunctionCheck:
    call: str  # relative to the eval file


Check: TypeAlias = str | JudgeCheck | FunctionCheck


@dataclass(frozen=True)
class CaseAnswer:
    """What to answer at a pause. A question that has no choices takes `choice` for its value."""

    choice: Json = None
    value: Json = None
    updates: Mapping[str, Json] = field(default_factory=dict)
    comment: str | None = None


@dataclass(frozen=True)
class Case:
    name: str
    input: dict[str, Json]  # a file is in it as its value
    expected: Json = None
    answers: dict[str, Json] = field(default_factory=dict)  # as the file has them
    line: int = 0  # in `file`
    problem: str | None = None  # why it cannot run
    unstored: list[tuple[Path, FileValue]] = field(default_factory=list)  # its files, as in a batch's `Row`
    file: Path | None = None  # the eval file, or its file of rows
    index: int | None = None  # in `cases`, if it stands in the eval file

    def answer_for(self, node: str, number: int, path: Sequence[str | int] = ()) -> CaseAnswer | None:
        """The answer to a node's pause. `path` is the pause's, and `number` counts from 1 at that path."""
        places = ((*path, node), address(tuple(path), node), (node.rpartition("/")[2],))
        key = next((key for place in places if (key := answer_key(place)) in self.answers), None)
        if key is None:
            return None
        given = self.answers[key]
        if isinstance(given, list):
            if not 1 <= number <= len(given):
                return None
            given = given[number - 1]
        return CaseAnswer(**given) if isinstance(given, dict) else CaseAnswer(given)


def answer_key(place: Sequence[str | int]) -> str:
    return "/".join(map(str, place))


@dataclass(frozen=True)
class Eval:
    path: Path  # absolute, as are the others
    graph_path: Path
    variable: str | None  # of a graph that is built in Python
    cases: list[Case]
    checks: dict[str, Check]
    minimums: dict[str, float]
    agents: dict[str, Agent]
    variants: dict[str, dict[str, Json]]
    bundles: Mapping[str | None, Bundle] = field(repr=False, compare=False)
    seen: str  # tells an edit whether the file or its rows have changed since
    warnings: list[Problem]

    @property
    def name(self) -> str:
        return eval_name(self.path)

    @property
    def recordings_path(self) -> Path:
        return self.path.with_name(f"{self.name}.eval.jsonl")

    @property
    def graph(self) -> Graph:
        return self.bundles[None].graphs[0]

    def source(self, folder: Path) -> str:
        """The graph's path as a thread in the project `folder` stores it."""
        return relative_path(self.graph_path, folder) + (f":{self.variable}" if self.variable else "")

    def bundle(self, variant: str | None = None) -> Bundle:
        """The checked graph, with a variant merged over it."""
        if variant not in self.bundles:
            listed = f" It has: {', '.join(self.variants) or 'none'}."
            hint = did_you_mean(str(variant), self.variants) or listed
            raise NotFound(f'{self.path.name} has no variant "{variant}".{hint}')
        return self.bundles[variant]
