"""An earlier version's evals, recordings, experiments and pins still serve. `stored_evals.py` writes them."""

import json

import pytest

from tests.agents.conftest import no_real_keys  # noqa: F401
from tests.compatibility.stored import EXPECTED, as_far_as
from tests.compatibility.stored_evals import FIXTURES, RECORDINGS, copy_of, experiments, pins, run_eval


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def folder(request, tmp_path):
    return copy_of(request.param, tmp_path / "project")


@pytest.fixture
def expected(folder):
    return json.loads((folder / EXPECTED).read_bytes())


def test_experiments_and_pins_read_as_they_did(folder, expected):
    assert as_far_as(expected, {"pins": pins(folder), "experiments": experiments(folder)}) == expected


def test_the_recordings_answer_every_call_and_nothing_counts_as_changed(folder, expected):
    recorded = (folder / RECORDINGS).read_bytes()

    assert expected["experiments"]
    for old in expected["experiments"]:
        options = {"variant": old["variant"], "repeat": old["repeats"], "against": old["number"]}
        new = run_eval(folder, offline=True, **options)

        assert new.checks == {check["name"]: check["mean"] for check in old["checks"]}
        assert new.reused == new.calls == sum(case["calls"] for case in old["cases"])
        assert (new.comparison["notes"], new.comparison["cases"]) == ([], [])
    assert (folder / RECORDINGS).read_bytes() == recorded
