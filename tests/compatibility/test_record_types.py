"""The classes in `engine/records.py` describe the records that are really stored, old and new."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NotRequired, get_args, get_origin, get_type_hints

import pytest

from studio.engine.records import Record
from studio.graph.files.graph_file import read_graph
from tests.compatibility.stored import GRAPH, INPUT, Copy

HERE = Path(__file__).parent
CLASSES = {kind: each for each in get_args(Record) for kind in get_args(get_type_hints(each)["type"])}


def assert_fit_their_classes(records):
    assert records
    for record in records:
        declared = CLASSES[record["type"]]
        hints = get_type_hints(declared, include_extras=True)
        # `__required_keys__` does not see a `NotRequired` in a postponed annotation.
        required = {key for key in declared.__required_keys__ if get_origin(hints[key]) is not NotRequired}
        assert required <= record.keys() <= hints.keys(), record


@pytest.mark.parametrize("fixture", ["format_1/threads.db", "format_2/threads.db", "revision_0001/studio.db"])
def test_an_old_record_has_the_keys_of_its_class(fixture, tmp_path):
    with closing(sqlite3.connect(shutil.copy(HERE / fixture, tmp_path))) as database:
        records = [json.loads(data) for (data,) in database.execute("SELECT data FROM studio_records")]

    assert_fit_their_classes(records)


def test_a_new_record_has_the_keys_of_its_class(tmp_path):
    with Copy(HERE / "format_1", tmp_path / "project") as copy:
        thread = copy.threads.start(read_graph(copy.folder / GRAPH), INPUT)
        copy.finish(thread)
        copy.threads.update_state(thread, {"ratio": 0.75})
        fork = copy.threads.fork(thread, 1)
        copy.threads.start(read_graph(copy.folder / GRAPH), INPUT, thread_id=fork, if_unfinished="discard")
        records = [record for each in (thread, fork) for _, record in copy.threads.records(each)]

    assert {record["type"] for record in records} == set(CLASSES)
    assert_fit_their_classes(records)
