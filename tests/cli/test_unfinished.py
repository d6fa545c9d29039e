"""`studio run --if-unfinished`."""

from tests.cli.commands import calls, started
from tests.live_server import PATIENCE, until

RUN = ("run", "chain.graph.yaml", "--thread", "t", "--set")


def test_input_is_refused_queued_or_takes_the_place_of_a_paused_turn(studio):
    studio(*RUN, "mode=pause")
    for option, said in (((), '"discard"'), (("--if-unfinished", "wait"), "queue")):
        refused = studio(*RUN, "mode=later", *option)
        assert refused.code == 2 and said in refused.err

    queued = studio(*RUN, "mode=later", "--if-unfinished", "queue")

    assert queued.code == 3
    for text in (queued.err, studio("show", "t").out):
        assert 'Queued until this turn completes\n  mode="later"' in text

    assert studio(*RUN, "mode=now", "--if-unfinished", "discard", "--json").json["state"]["mode"] == "later"
    assert studio("show", "t").out.count(", discarded") == 4
    assert [step["discarded"] for step in studio("show", "t", "--json").json["history"]][3:5] == [True, False]


def test_input_for_a_running_thread_is_left_to_its_process(studio, folder):
    with started(*RUN, "mode=hang", "--json") as process:
        until(lambda: "second" in calls())

        queued = studio(*RUN, "mode=later", "--if-unfinished", "queue", "--json")
        (folder / "go").touch()

        assert (queued.code, queued.json["status"], queued.json["queued"]) == (
            4,
            "running",
            [{"mode": "later"}],
        )
        assert process.wait(PATIENCE) == 0
    assert calls() == ["first", "second"] * 2
