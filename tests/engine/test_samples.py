from pathlib import Path

import pytest

from studio import load

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.mark.parametrize(
    ("name", "given", "output"),
    [
        ("command_router", {}, "The weather desk has your question: Will it rain in Lisbon tomorrow?"),
        ("command_router", {"query": " Which  train? "}, "The general desk has your question: Which train?"),
        ("nested_control", {}, "8 steps, reaching 16"),
        ("nested_control", {"n": 27}, "111 steps, reaching 9232"),
        (
            "fallbacks",
            {},
            [
                "Cached prices, after ConnectionError: no answer on attempt 3",
                "No reviews: they took too long",
            ],
        ),
        ("fallbacks", {"outage": False, "delay": 0}, ["Fresh prices", "Fresh reviews"]),
        (
            "map_subgraph",
            {"texts": ["One two.", "", "Longest, b c"]},
            [{"words": 2, "longest": 3}, {"words": 0, "longest": 0}, {"words": 3, "longest": 7}],
        ),
    ],
)
def test_a_sample_does_what_it_says(name, given, output):
    assert load(SAMPLES / name / f"{name}.graph.yaml").compile().invoke(given).output == output


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("*/*.graph.yaml")), ids=lambda file: file.name)
def test_a_sample_has_no_problem(file):
    assert load(file).validate() == []
