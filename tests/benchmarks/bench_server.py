"""What people wait for, through the HTTP API, beside `langgraph dev`. The model is on loopback.

`python bench_server.py WORD...` runs only the groups of lines whose title contains all the words.
With `--no-peer`, our figures are printed, and the targets that depend on the peer are not checked.
"""

import asyncio
import sys
from argparse import ArgumentParser
from functools import cache, partial
from random import Random
from statistics import median
from time import sleep

from tests.benchmarks.serving import load, one_process
from tests.benchmarks.serving.contenders import langgraph_dev, studio
from tests.benchmarks.serving.model import running_model

RUNS = 9  # for a median of single runs
BURSTS = 3  # for a median of many runs at once
IDLE_SECONDS = 10
FEW, MANY, MAP_ITEMS = 40, 400, 1200
WAITS = {"Until the model is asked": load.until_asked, "A run of one function node": load.whole_run}
missed = []


def report(name, figure=None, note="", *, at_least=None, at_most=None):
    verdict = target = ""
    if figure is not None and (at_least or at_most) is not None:
        target = f"at least {at_least}" if at_least else f"at most {at_most}"
        verdict = "met" if (figure >= at_least if at_least else figure <= at_most) else "MISSED"
    shown = "" if figure is None else f"{figure:.2f}" if isinstance(figure, float) else figure
    print(f"  {name:<58}{shown:>8}  {target:<15}{verdict:<8}{note}", flush=True)
    missed.extend([name] if verdict == "MISSED" else [])


def ms(seconds):
    return f"{seconds * 1000:,.1f} ms"


def compare(name, ours, theirs, **target):
    """The peer's time over ours."""
    note = ms(ours) if theirs is None else f"{ms(theirs)} against {ms(ours)}"
    report(f"{name}: peer / ours", theirs and theirs / ours, note, **target)


def report_lost(lost):
    report("Runs lost", len(lost), lost[0][:200] if lost else "", at_most=0)


def single_runs(server):
    """The median of each wait, for runs back to back and for runs that come at any moment."""
    figures, random = {}, Random(0)
    for name, measure in WAITS.items():
        asyncio.run(measure(server.run))
        figures[name] = median(asyncio.run(measure(server.run)) for _ in range(RUNS))
        later = (asyncio.run(after(random.uniform(0.1, 1.1), measure, server.run)) for _ in range(RUNS))
        figures[f"{name}, after a pause"] = median(later)
    return figures


@cache
def peers_single_runs(model):
    with langgraph_dev(model) as server:
        return single_runs(server)


async def after(seconds, measure, run):
    await asyncio.sleep(seconds)
    return await measure(run)


def bursts(server, count, rounds):
    """The median seconds of that many runs at once, the peak memory, and the losses."""
    asyncio.run(load.until_asked(server.run))
    with load.peak_memory(server.pid) as memory:
        results = [asyncio.run(load.at_once(server.run, count)) for _ in range(rounds)]
    return median(seconds for seconds, _ in results), memory, [each for _, lost in results for each in lost]


def one_at_a_time(command, imports, model, peer):
    theirs = peers_single_runs(model) if peer else {}
    with studio(command, model, imports) as server:
        sleep(IDLE_SECONDS)
        first = asyncio.run(load.until_asked(server.run))
        for name, ours in single_runs(server).items():
            compare(name, ours, theirs.get(name), at_least=20 if name in WAITS else None)
        report(f"Until the model is asked, first run, {IDLE_SECONDS} s after the start", note=ms(first))
        if command == "edit":
            after_edits(server)


def after_edits(server):
    steps = server.folder / "steps.py"
    for adds, seconds in enumerate((0, 3), start=2):
        steps.write_text(steps.read_text().replace(f"+ {adds - 1}", f"+ {adds}"))
        wait = asyncio.run(after(seconds, partial(load.whole_run, adds=adds), server.run))
        report(f"A run of one function node, {seconds} s after an edit", note=ms(wait))


def many_at_once(model, peer):
    with studio("serve", model) as server:
        few, memory, lost = bursts(server, FEW, BURSTS)
        many, most_memory, more_lost = bursts(server, MANY, 1)
    theirs = their_memory = None
    if peer:
        with langgraph_dev(model) as server:
            theirs, their_memory, their_lost = bursts(server, FEW, BURSTS)
        assert not their_lost, their_lost[0]
    compare(f"{FEW} runs", few, theirs, at_least=1)
    note = f"{memory} against {their_memory}" if peer else str(memory)
    report(f"{FEW} runs, RSS: ours / peer", their_memory and memory.rss / their_memory.rss, note, at_most=3)
    report(f"{MANY} runs / {FEW} runs", many / few, f"{ms(many)}, {most_memory}", at_most=6)
    report_lost(lost + more_lost)


def by_ainvoke(model, peer):
    *small, (many, lost) = one_process.in_new_process(model, one_process.ainvoke, [FEW] * BURSTS + [MANY])
    few = median(seconds for seconds, _ in small)
    report(f"{MANY} runs / {FEW} runs", many / few, f"{ms(many)} against {ms(few)}", at_most=6)
    report_lost(lost + [each for _, more in small for each in more])


def large_maps(model, peer):
    for kind in ("llm", "http"):
        seconds, answered = one_process.in_new_process(model, one_process.large_map, kind, MAP_ITEMS)
        report(f"{kind} calls that succeed", answered, ms(seconds), at_least=MAP_ITEMS)


GROUPS = {
    "One run at a time, studio serve": partial(one_at_a_time, "serve", None),
    "One run at a time, studio edit, plain steps": partial(one_at_a_time, "edit", None),
    "One run at a time, studio edit, steps that import pandas": partial(one_at_a_time, "edit", "pandas"),
    "Many at once, studio serve": many_at_once,
    "Many at once, by ainvoke": by_ainvoke,
    f"A map of {MAP_ITEMS:,} calls at ulimit -n {one_process.OPEN_FILES}": large_maps,
}


def main():
    parser = ArgumentParser(description=__doc__, epilog=f"The groups: {'; '.join(GROUPS)}.")
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    titles = [title for title in GROUPS if all(word.lower() in title.lower() for word in options.words)]
    if not titles:
        parser.error(f"No title has these words. {parser.epilog}")
    with running_model() as model:
        for title in titles:
            print(title, flush=True)
            GROUPS[title](model, not options.no_peer)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
