"""What `studio resume` says of a changed graph file, and of a budget that is used up."""

import pytest


def change(file, old, new):
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


@pytest.fixture
def stopped(studio):
    assert (
        studio("run", "paid.graph.yaml", "--set", "rounds=3", "--budget", "0.0001", "--thread", "t").code == 4
    )


@pytest.mark.parametrize("options", [(), ("--set", "rounds=1")])
def test_a_budget_that_is_used_up_is_refused_before_anything_is_changed(studio, stopped, options):
    before = studio("show", "t", "--json").out

    refused = studio("resume", "t", "--budget", "0.0002", *options)

    assert refused.code == 2
    assert "has spent $0.002 (counting example prices)" in refused.err
    assert "studio resume t --budget USD" in refused.err
    assert studio("show", "t", "--json").out == before


def test_it_names_what_has_changed_in_the_file(studio, stopped, folder):
    change(folder / "paid.graph.yaml", "Done.", "Mended.")

    run = studio("resume", "t", "--budget", "1")

    assert 'paid.graph.yaml has changed: agent "writer".' in run.err
    assert (run.out, "--latest" in run.err) == ("Done.\n", True)


def test_it_says_when_the_file_cannot_run(studio, stopped, folder):
    change(folder / "paid.graph.yaml", "agent: writer", "agent: nobody")

    run = studio("resume", "t", "--budget", "1")

    assert (run.code, "cannot run as it now stands" in run.err, "nobody" in run.err) == (0, True, True)
