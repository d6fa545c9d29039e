import asyncio

import httpx
import pytest

from studio.service.studio import Studio
from studio.store import listing
from tests.live_server import PATIENCE, Server, until

SECRET = "whsec_c2VjcmV0LWZvci10aGUtdGVzdHMtb25seQ=="
WORK = "{kind: set, values: {done: true}}"


class Site:
    """A project, its servers, and what its editor would see."""

    secret = SECRET

    def __init__(self, folder):
        self.folder, self.studio = folder, Studio(folder)
        (folder / ".env").write_text(f"HOOK_SECRET={SECRET}\nEMPTY_SECRET=\n", encoding="utf-8")
        self.client = httpx.Client(trust_env=False, timeout=PATIENCE)

    def write(self, name, trigger, node=WORK, more=""):
        text = (
            f"triggers:\n  go: {trigger}\nnodes:\n  work: {node}\nedges: [{{from: START, to: work}}]\n{more}"
        )
        (draft := self.folder / "draft").write_text(text, encoding="utf-8")
        return draft.replace(self.folder / f"{name}.graph.yaml")

    def threads(self, name):
        """Oldest first."""
        found = listing.summaries(self.studio.database, listing.Filter(graph=f"{name}.graph.yaml"), None, 0)
        return found[::-1]

    def becomes(self, thread_id, status):
        until(lambda: self.studio.threads.summary(thread_id).status == status, f"{thread_id} {status}")
        return self.studio.threads.get(thread_id)

    def standing(self, name, graph=None):
        graph = graph or self.studio.project.read_graph(f"{name}.graph.yaml")
        return asyncio.run(self.studio.triggers.standings(f"{name}.graph.yaml", graph))["go"]

    def api(self, method, path, **body):
        server = self.servers[0]
        answer = self.client.request(
            method, f"{server.url}/api{path}", headers=server.headers, json=body or None
        )
        return answer.raise_for_status()

    def close(self):
        self.client.close()
        self.studio.database.close()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two servers on one database."""
    site = Site(tmp_path_factory.mktemp("served"))
    with Server(site.folder, unattended=True) as one, Server(site.folder, unattended=True) as two:
        site.servers = one, two
        yield site
        assert "Traceback" not in one.log + two.log
        assert SECRET not in one.log + two.log
    site.close()
