"""Runs from a browser, the API and the CLI on one SQLite file, while the processes behind them are killed.

A calm stretch follows, over which memory is measured. `make soak` does all that on the editor and then on
`studio serve`, and then runs `two_servers`. The seed fixes the order of runs and of kills; where each kill
lands depends on timing.
"""

import argparse
import random
import shutil
import signal
import statistics
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil

from studio.runtime.threads import Threads
from studio.store.database import Database
from studio.store.listing import Filter
from tests.live_server import PATIENCE, Server
from tests.soak import audit
from tests.soak.two_servers import soak_on_two
from tests.soak.users import Api, Cli, Editor, Notes

KINDS = ("edit", "serve", "two")
USERS = {"editor": 0.15, "CLI": 0.15, "API": 0.7}
CALM_USERS = {"editor": 0.05, "API": 0.95}
VICTIMS = {"server": 0.2, "workers' parent": 0.05, "worker": 0.75}
SERVE_VICTIMS = {"drained server": 0.1, **VICTIMS, "worker": 0.65}
AT_ONCE = {"CLI": 2, "API": 5}
MOST_GROWTH_MB = 5


def shuffled(shares, count, chance):
    """`count` names in these proportions. The last takes what rounding leaves."""
    *others, last = shares
    names = [name for name in others for _ in range(max(round(shares[name] * count), 1))]
    return chance.sample(names + [last] * (count - len(names)), count)


class Soak:
    def __init__(self, server, seed):
        self.server, self.chance, self.notes = server, random.Random(seed), Notes()
        self.threads = Threads(Database(server.folder / ".studio/studio.db"))
        self.api, self.cli = Api(server, self.notes), Cli(server, self.notes)
        self.kills, self.memory = Counter(), {"server": [], "largest worker": []}
        self._started = 0

    def work(self, editor, users, prefix):
        """One run for each of `users`. They take turns in that order, so that all meet the kills."""
        turns = [Event() for _ in range(len(users) + 1)]
        turns[0].set()

        def run(user, number):
            turns[number].wait()
            self._started += 1
            turns[number + 1].set()
            try:
                {"editor": editor, "CLI": self.cli, "API": self.api}[user].run(f"{prefix}{number}")
            except Exception:
                self.notes.faults.append(f"{user}: {traceback.format_exc()}")
            if prefix == "calm":
                self._weigh()

        with ThreadPoolExecutor(AT_ONCE["CLI"]) as commands, ThreadPoolExecutor(AT_ONCE["API"]) as requests:
            for number, user in enumerate(users):
                if user != "editor":
                    (commands if user == "CLI" else requests).submit(run, user, number)
            for number, user in enumerate(users):
                if user == "editor":  # Playwright belongs to this thread
                    run(user, number)

    def _weigh(self):
        server, workers = psutil.Process(self.server.process.pid), [0]
        for process in server.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                workers.append(process.memory_info().rss)
        self.memory["server"].append(server.memory_info().rss / 1e6)
        self.memory["largest worker"].append(max(workers) / 1e6)

    def kill(self, victims, runs, over):
        """Spread over the runs, and done a little before the last of them starts."""
        for number, victim in enumerate(victims):
            while self._started <= 0.9 * runs * number / len(victims) and not over.wait(0.02):
                pass
            time.sleep(self.chance.uniform(0, 0.2))
            while not over.is_set() and not self._kill(victim):
                time.sleep(0.02)
            print(f"\r{self._started} runs, {self.kills.total()} kills", end="", file=sys.stderr, flush=True)

    def _kill(self, victim):
        driven = {each.pid for each in self.threads.summaries(Filter(statuses=["running"]))}
        with suppress(psutil.NoSuchProcess):
            drivers = [each for each in psutil.Process().children(recursive=True) if each.pid in driven]
            if not drivers:
                return False
            if victim in ("server", "drained server"):
                if victim == "drained server":
                    self._drain()
                self.server.kill()
                self.notes.heard.add(self.server.log)
                self.server.start()
            elif victim == "worker":
                process = self.chance.choice(drivers)
                victim = "CLI" if process.ppid() == psutil.Process().pid else victim
                process.kill()
            elif parents := [each.parent() for each in drivers if each.parent() in self._servers_children()]:
                parents[0].kill()
            else:
                return False
            self.kills[victim] += 1
            return True
        return False

    def _drain(self):
        self.server.process.send_signal(signal.SIGTERM)
        if (code := self.server.process.wait(PATIENCE)) != 0:
            self.notes.faults.append(f"The server drained, and exited with {code}.")

    def _servers_children(self):
        return psutil.Process(self.server.process.pid).children()

    def storm(self, editor, runs, kills):
        users, victims, over = (
            shuffled(USERS, runs, self.chance),
            shuffled(SERVE_VICTIMS if self.server.unattended else VICTIMS, kills, self.chance),
            Event(),
        )
        with ThreadPoolExecutor(1) as pool:
            killing = pool.submit(self.kill, victims, runs, over)
            try:
                self.work(editor, users, "run")
            finally:
                over.set()
            killing.result()
        for thread in self.threads.summaries():
            if thread.thread_id not in self.notes.accepted:  # the server died before the page heard of it
                self.api.finish(thread.thread_id)
        if self.kills.total() < kills:
            self.notes.faults.append(f"The runs were over after {self.kills.total()} of {kills} kills.")

    def growth(self):
        """The medians of the second and the last fifth of the calm stretch. The first fifth warms up."""
        for name, sizes in self.memory.items():
            fifth = len(sizes) // 5
            yield name, statistics.median(sizes[fifth : 2 * fifth]), statistics.median(sizes[-fifth:])

    def faults(self):
        folder, notes = self.server.folder, self.notes
        notes.heard.add(self.server.log)
        self.server.kill()
        runs = {each.thread_id: self.threads.get(each.thread_id) for each in self.threads.summaries()}
        return [
            *notes.faults,
            *audit.left_behind(folder),
            *audit.ended(runs, notes),
            *audit.steps(runs, self.threads, audit.starts_in(folder)),
            *audit.answers(runs, notes),
            *audit.messages(runs, notes),
            *audit.integrity(folder / ".studio/studio.db"),
            *(
                f"The {name} grew by {after - before:.1f} MB."
                for name, before, after in self.growth()
                if after - before > MOST_GROWTH_MB
            ),
        ]


def new_project():
    folder = Path(tempfile.mkdtemp(prefix="soak-")).resolve()
    (folder / "starts").mkdir()
    source = Path(__file__).with_name("project")
    shutil.copy(source / "steps.py", folder)
    for user in USERS:
        shutil.copy(source / "soak.graph.yaml", folder / f"{user.lower()}.graph.yaml")
    return folder


def listed(counts):
    return f"{counts.total()} ({', '.join(f'{name} {count}' for name, count in counts.most_common())})"


def soak_on(kind, options):
    """Prints what happened on one kind of server, and returns whether all was well."""
    if kind == "two":
        return soak_on_two(options)
    print(f"studio {kind}", flush=True)
    folder, began = new_project(), time.monotonic()
    with Server(folder, unattended=kind == "serve") as server:
        soak = Soak(server, options.seed)
        notes = soak.notes
        with Editor.opened(server, notes) as editor:
            soak.storm(editor, options.runs, options.kills)
            starts = audit.starts_in(folder)
            repeats = len(starts) - len({(start["thread"], start["step"]) for start in starts})
            print(f"\nRuns: {listed(Counter(notes.accepted.values()))} in {time.monotonic() - began:.0f} s")
            print(f"Kills: {listed(soak.kills)}")
            print(f"Runs that a client resumed: {len(set(notes.resumed))}")
            print(f"Unfinished nodes that started again: {repeats}")
            print(f"Half-loaded pages that were reloaded by hand: {notes.reloads}")
            print(f"Second answers that were refused: {len(notes.refused)}", flush=True)
            soak.work(editor, shuffled(CALM_USERS, options.calm, soak.chance), "calm")
        for name, before, after in soak.growth():
            print(f"The {name}'s memory over {options.calm} calm runs: {before:.1f} MB, then {after:.1f} MB")
        faults = soak.faults()
        soak.threads.database.close()
    print(*faults, f"Faults: {len(faults)}, after {time.monotonic() - began:.0f} s\n", sep="\n", flush=True)
    if faults:
        print(f"The project is kept in {folder}\n", flush=True)
    else:
        shutil.rmtree(folder)
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", choices=KINDS, help="only this kind of server")
    parser.add_argument("--runs", type=int, default=200, help="runs among the kills; 3 or more")
    parser.add_argument("--kills", type=int, default=100, help="4 or more")
    parser.add_argument("--calm", type=int, default=200, help="runs after the kills; 5 or more")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.runs < 3 or options.kills < 4 or options.calm < 5:
        parser.error("That is too small to have every kind of run and kill.")

    kinds = [options.server] if options.server else KINDS
    if failed := [kind for kind in kinds if not soak_on(kind, options)]:
        sys.exit(f"The soak failed on: {', '.join(failed)}")


if __name__ == "__main__":
    main()
