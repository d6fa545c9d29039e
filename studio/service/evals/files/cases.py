"""Reading an eval file's `cases`: those that stand in it, and the files of rows that it names."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from studio.errors import InputError, StudioError, did_you_mean
from studio.graph.fields import Json
from studio.graph.file_values import FileValue
from studio.graph.model import Graph
from studio.runtime.bundle import Bundle
from studio.runtime.inputs import first_input
from studio.service.evals.files.answers import answer_faults
from studio.service.evals.files.model import Case, Check
from studio.service.evals.files.naming import named, one_line
from studio.service.evals.files.row_cases import FencedFiles, row_cases
from studio.service.evals.files.source import Place, Source, unknown_setting

KEYS = ("name", "input", "expected", "answers")
_SHAPE = "the name of a file of rows, or a case such as {input: {topic: tides}, expected: Hello}"


def entries(source: Source) -> list[tuple[Place, Json]]:
    """What `cases` lists, each with its place."""
    given = source.data.get("cases")
    if isinstance(given, list):
        return [(("cases", index), entry) for index, entry in enumerate(given)]
    return [] if given is None else [(("cases",), given)]


def read_cases(source: Source, bundles: list[Bundle], checks: dict[str, Check]) -> list[Case]:
    """`bundles` are the graph and its variants, or none if the graph cannot be read."""
    cases, amendments, files = [], [], FencedFiles(source.folder, source.fence)
    for place, entry in entries(source):
        if isinstance(entry, dict) and "row" in entry:
            amendments.append((place, entry))
        elif isinstance(entry, dict) and len(place) > 1:
            cases.append(_inline(source, place, entry, bundles, files))
        elif not isinstance(entry, str) or not entry.strip():
            source.report(f'"cases" should be a list, each item of which is {_SHAPE}.', *place)
        elif bundles:
            cases += row_cases(source, place, entry, bundles, checks)
    cases = named(cases, source.folder, source.problems)
    rows = {case.name: index for index, case in enumerate(cases) if case.file != source.path}
    for place, entry in amendments if bundles else ():
        source.check_keys(entry, ("row", "expected", "answers"), *place)
        if (name := one_line(str(entry["row"]))) in rows:
            changes = {"expected": entry["expected"]} if "expected" in entry else {}
            changes |= {"answers": _answers(source, place, entry, bundles)} if "answers" in entry else {}
            cases[rows[name]] = replace(cases[rows[name]], **changes)
        else:
            source.report(f'No file of rows has a case "{name}".{did_you_mean(name, rows)}', *place)
    return cases


def _answers(source: Source, place: Place, entry: dict[str, Json], bundles: list[Bundle]) -> dict[str, Json]:
    answers = {} if entry.get("answers") is None else entry["answers"]
    for key, fault in answer_faults(answers, bundles):
        source.report(fault, *place, "answers", key)
    return answers if isinstance(answers, dict) else {}


def _inline(
    source: Source, place: Place, entry: dict[str, Json], bundles: list[Bundle], files: FencedFiles
) -> Case:
    graph = bundles[0].graphs[0] if bundles else Graph()
    for key in (key for key in entry if key not in KEYS):
        advice = f'"{key}" is a channel. Put it under "input", as in input: {{{key}: ...}}.'
        source.report(advice if key in graph.state else unknown_setting(key, KEYS), *place, key)
    name, values, answers = entry.get("name"), entry.get("input"), _answers(source, place, entry, bundles)
    if isinstance(name, dict | list):
        source.report("A case's name should be text.", *place, "name")
    if not isinstance(values, dict | None):
        example = next((name for name, channel in graph.state.items() if channel.required), "CHANNEL")
        source.report(f'"input" should map channels to values, as in {{{example}: ...}}.', *place, "input")
        values = None
    name = "" if name is None else one_line(str(name))
    case = Case(name, values or {}, entry.get("expected"), answers, source.line(*place), file=source.path)
    case = replace(case, index=int(place[1]))
    channel = ""
    try:
        unstored: list[tuple[Path, FileValue]] = []
        given = {}
        for channel, value in case.input.items():
            given[channel] = _with_files(graph, channel, value, files, unstored)
        channel = ""
        case = replace(case, input=given, unstored=unstored)
        if unknown := [name for name in given if name not in graph.state and not _is_alias(graph, name)]:
            hint = did_you_mean(unknown[0], graph.state) or f" The channels are {', '.join(graph.state)}."
            if given[unknown[0]] is None:
                hint = " Within { }, put text that has a comma in quotes."
            raise InputError(f'"{unknown[0]}" is not a channel.{hint}')
        first_input(graph, given)
    except StudioError as error:
        return replace(case, problem=f'"{channel}": {error}' if channel else str(error))
    return case


def _is_alias(graph: Graph, name: str) -> bool:
    return not graph.state or any(name in getattr(each, "aliases", ()) for each in graph.state.values())


def _with_files(
    graph: Graph, name: str, value: Json, files: FencedFiles, unstored: list[tuple[Path, FileValue]]
) -> Json:
    """A file channel takes a path. Anywhere else, a file is written as `{$file: PATH}`."""

    def file(path: Json, media_type: Json = None) -> Json:
        if not isinstance(path, str):
            return within(path)
        found, where = files.find(path)
        found = {**found, "media_type": media_type or found["media_type"]}
        unstored.extend([(where, found)] if where else [])
        return found

    def within(part: Json) -> Json:
        if isinstance(part, dict) and "$file" in part:
            if part.keys() - {"$file", "media_type"} or not all(isinstance(it, str) for it in part.values()):
                raise InputError("Write a file as {$file: PATH}.")
            return file(part["$file"], part.get("media_type"))
        if isinstance(part, dict):
            return {key: within(item) for key, item in part.items()}
        return list(map(within, part)) if isinstance(part, list) else part

    channel = graph.state.get(name)
    if channel and channel.type == "file":
        return file(value)
    if channel and channel.holds_files and isinstance(value, list | str):
        return list(map(file, value if isinstance(value, list) else [value]))
    return within(value)
