"""Two servers on one database fire a schedule, take webhooks, wait and notify, while they are killed.

Each order is delivered to both servers at once and again later. It is approved only once its notification has
come, and its payment is signalled twice. The receiver of notifications fails one post in five.
"""

import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

from studio.runtime.threads import Threads
from studio.store.database import Database
from studio.store.listing import Filter
from tests.live_server import PATIENCE, Server, until
from tests.receivers import Receiver
from tests.soak import audit, firings
from tests.soak.users import attempts

SECRET = "the-senders-secret"
VICTIMS = {"server": 5, "drained server": 1, "both servers": 1, "worker": 3}
LONG_WAIT = 70  # seconds, which is too long to be sat out in a worker


class Pair:
    def __init__(self, servers, receiver, seed):
        self.servers, self.receiver, self.chance = servers, receiver, random.Random(seed)
        self.threads = Threads(Database(servers[0].folder / ".studio/studio.db"))
        self.client = httpx.Client(trust_env=False, timeout=PATIENCE)
        self.orders, self.outages, self.logs, self.kills = {}, [], [], Counter()
        receiver.answers["/"] = lambda: (500 if random.random() < 0.2 else 200, {})

    def order(self, number, is_slow):
        body = {"key": f"order {number}", "due": time.time() + (LONG_WAIT if is_slow else 4)}
        with ThreadPoolExecutor(2) as both:
            told = list(both.map(self._deliver, [body] * 2, range(2)))
        thread = f"/api/threads/{told[0]}"
        payment = {"value": number, "key": "only", "wait": False}
        if number % 2:  # before the graph waits for it
            self._post(f"{thread}/signals/payment", payment, number)
        until(lambda: self._was_notified(told[0], "pause"), f"the notification of order {number}", 300)
        pause = self.threads.pending(told[0])[0].id
        self._post(f"{thread}/answer", {"choice": "approve", "pause": pause, "wait": False}, number)
        self._post(f"{thread}/signals/payment", payment, number + 1)
        self.orders[number] = {*told, self._deliver(body, number)}

    def _was_notified(self, thread_id, event):
        bodies = (each.body for each in self.receiver.taken["/"])
        return any((body["thread_id"], body["event"]) == (thread_id, event) for body in bodies)

    def _deliver(self, body, first):
        return self._post("/hooks/order", body, first, {"Authorization": f"Bearer {SECRET}"}).json()[
            "thread_id"
        ]

    def _post(self, path, body, turn, headers=None):
        """To one server and then the other, until one takes it."""
        for _ in attempts(path):
            server, turn = self.servers[turn % 2], turn + 1
            with suppress(httpx.TransportError):
                response = self.client.post(server.url + path, json=body, headers=headers or server.headers)
                if response.status_code != 503:
                    assert response.is_success or response.status_code == 409, response.text
                    break
        return response

    def kill(self):
        (victim,) = self.chance.choices(list(VICTIMS), list(VICTIMS.values()))
        time.sleep(self.chance.uniform(0.5, 3))
        if victim == "worker":
            pid = until(lambda: self.threads.summaries(Filter(statuses=["running"])), "a run")[0].pid
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if process.pid == pid:
                        process.kill()
        else:
            self._restart(
                self.servers if victim == "both servers" else [self.chance.choice(self.servers)], victim
            )
        self.kills[victim] += 1
        print(f"\r{len(self.orders)} orders, {self.kills.total()} kills", end="", file=sys.stderr, flush=True)

    def _restart(self, servers, victim):
        began = time.time()
        for server in servers:
            if victim == "drained server":
                server.process.send_signal(signal.SIGTERM)
                assert server.process.wait(PATIENCE) == 0
            server.kill()
            self.logs.append(server.log)
        for server in servers:
            server.start()
        if len(servers) == 2:
            self.outages.append((began, time.time()))

    def storm(self, orders, kills):
        with ThreadPoolExecutor(orders) as pool:
            placed = []
            for number in range(kills):
                while len(placed) < orders * (number + 1) / kills:
                    placed.append(pool.submit(self.order, len(placed), len(placed) % 5 == 0))
                self.kill()
            for order in placed:
                order.result()

    def settle(self):
        """End the schedule, and wait for all that is under way."""
        (self.servers[0].folder / "scheduled.graph.yaml").unlink()

        def is_over():
            summaries = self.threads.summaries()
            return all(self._was_notified(each.thread_id, "completed") for each in summaries)

        with suppress(AssertionError):  # the audit says what is missing
            until(is_over, seconds=300)
        for server in self.servers:
            server.kill()
            self.logs.append(server.log)


def soak_on_two(options):
    """Prints what happened, and returns whether all was well."""
    print("Two of studio serve", flush=True)
    folder, began = Path(tempfile.mkdtemp(prefix="soak-")).resolve(), time.monotonic()
    for name in ("steps.py", "hooked.graph.yaml", "scheduled.graph.yaml"):
        shutil.copy(Path(__file__).with_name("project") / name, folder)
    with Receiver() as receiver:
        env = {"HOOK_SECRET": SECRET, "RECEIVER_URL": f"{receiver.url}/"}
        with Server(folder, env=env, unattended=True) as one, Server(folder, env=env, unattended=True) as two:
            pair = Pair([one, two], receiver, options.seed)
            pair.storm(options.runs, options.kills)
            pair.settle()
        with closing(pair.threads.database), closing(pair.client):
            threads, posted = firings.read(pair.threads), receiver.taken["/"]
    skipped = firings.skipped(threads)
    faults = [
        *firings.of_webhook(threads, pair.orders, options.runs),
        *firings.of_schedule(threads, pair.outages),
        *firings.steps(threads),
        *firings.notifications(threads, posted),
        *(
            f"A server logged: {log}"
            for log in pair.logs
            if "Traceback" in log or "database is locked" in log
        ),
        *audit.integrity(folder / ".studio/studio.db"),
        *audit.left_behind(folder),
    ]
    distinct = len({each.headers["Webhook-Id"] for each in posted})
    print(f"\nKills: {dict(pair.kills)}")
    print(f"Orders: {len(pair.orders)}, each delivered three times")
    print(f"Firings of the schedule: {len(threads) - len(pair.orders)}, and {len(skipped)} times skipped")
    print(f"Notifications: {distinct}, and {len(posted) - distinct} repeats")
    print(*faults, f"Faults: {len(faults)}, after {time.monotonic() - began:.0f} s\n", sep="\n", flush=True)
    if faults:
        print(f"The project is kept in {folder}\n", flush=True)
    else:
        shutil.rmtree(folder)
    return not faults
