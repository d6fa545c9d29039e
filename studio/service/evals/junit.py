"""An experiment as JUnit XML, with a test for each run of a case.

The file has a failure or an error exactly if the experiment did not pass. So a case that falls short while
its checks keep their minimums is marked as skipped, as pytest marks a failure that was expected.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from studio.service.evals.results import CaseResult, Experiment
from studio.service.evals.shortfalls import is_missed, shortfalls, title_of, why_not_run

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_junit(experiment: Experiment, cases: Sequence[CaseResult]) -> bytes:
    name = experiment.file + (f" [{experiment.variant}]" if experiment.variant else "")
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="experiment", value=str(experiment.number))
    for check in experiment.checks:
        SubElement(properties, "property", name=f"check.{check.name}", value=str(check.mean))
    for case in cases:
        seconds = f"{case.seconds or 0:.3f}"
        test = SubElement(suite, "testcase", classname=name, name=title_of(case, experiment), time=seconds)
        if finding := _finding(case, experiment):
            tag, message = finding
            SubElement(test, tag, message=message).text = f"{message}\n{_facts(case)}"
    if not experiment.passed and not suite.findall("*/failure") + suite.findall("*/error"):
        test = SubElement(suite, "testcase", classname=name, name="(experiment)", time="0")
        SubElement(test, "error", message=experiment.detail or "The experiment did not finish.")
    counts = {
        "tests": str(len(suite.findall("testcase"))),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(suite.findall("*/error"))),
        "time": f"{sum(case.seconds or 0 for case in cases):.3f}",
    }
    began = datetime.fromtimestamp(experiment.created, UTC).isoformat(timespec="seconds")
    suite.attrib |= counts | {"skipped": str(len(suite.findall("*/skipped"))), "timestamp": began}
    root = Element("testsuites", counts)
    root.append(suite)
    indent(root)
    text = _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _finding(case: CaseResult, experiment: Experiment) -> tuple[str, str] | None:
    """The element that the case's test gets, and its message."""
    if not case.scores and experiment.status != "finished":
        return "error", why_not_run(case) if case.status != "completed" else "not scored"
    if not (short := shortfalls(case, experiment.checks)):
        return None
    message = "\n".join(map(str, short)) if case.status == "completed" else why_not_run(case)
    if case.unrecorded:
        return "error", message
    counting = [each for each in short if experiment.status == "finished" and is_missed(each.check)]
    if not counting:
        return "skipped", message
    return "failure" if any(each.score.outcome == "scored" for each in counting) else "error", message


def _facts(case: CaseResult) -> str:
    values = {"input": case.input, "expected": case.expected, "output": case.output, "thread": case.thread_id}
    return "\n".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
