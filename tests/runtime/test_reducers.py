import pytest

from studio import Channel, InputError, RunFailed
from tests.engine.graphs import draw


def up_to_five(old, new):
    if old + new > 5:
        raise ValueError("too many")
    return old + new


def adds(n):
    return lambda state: {"n": n}


N = {"n": Channel(default=0, reducer=up_to_five)}


def test_a_value_that_a_reducer_refuses_changes_nothing(store):
    runner = draw("START>a", N).compile(store)
    before = runner.invoke({"n": 1}, thread_id="t")
    with pytest.raises(InputError, match="too many"):
        runner.update_state("t", {"n": 9}, reduce=True)
    with pytest.raises(InputError, match="too many"):
        runner.invoke({"n": 9}, thread_id="t")
    assert runner.get_run("t") == before
    assert runner.invoke({"n": 2}, thread_id="t").state == {"log": ["a", "a"], "n": 3}


def test_branches_that_a_reducer_cannot_merge_can_be_read_and_mended(store):
    runner = draw("START>a>join START>b>join", N, a=adds(3), b=adds(4)).compile(store)
    with pytest.raises(RunFailed, match="too many") as failed:
        runner.invoke(thread_id="t")
    assert runner.get_state("t") == failed.value.run.state
    runner.update_state("t", {"n": 5})
    assert runner.invoke(thread_id="t").state == {"log": ["join"], "n": 5}


def test_a_fork_between_branches_and_their_join_shows_them_merged(store):
    runner = draw("START>a>join START>b>join", N, a=adds(1), b=adds(2)).compile(store)
    fork = runner.fork(runner.invoke().thread_id, 2)
    assert (runner.get_run(fork).state["n"], runner.get_state(fork)["n"]) == (3, 3)
