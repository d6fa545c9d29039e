"""The editor shows and steers a run on a Temporal worker as it does one of its own."""

from playwright.sync_api import expect

from tests.browser.conftest import Folder
from tests.browser.debugging import Debugging, chain
from tests.cluster.deployment import Deployment
from tests.live_server import Server


def test_a_remote_run_lights_up_and_is_steered_and_an_outage_is_explained(postgres, temporal, tmp_path, page):
    with (
        Deployment(tmp_path, postgres.new_database(), temporal.address) as site,
        Server(site.folder, "--db", site.db, "--temporal", site.address) as server,
    ):
        run = Debugging(Folder(server), page, chain(a="note", b="gated", ok="{kind: approval}", c="note"))
        run.run(until="queued")
        worker = site.studio("worker")
        run.expect_nodes(a="done", b="running", c="idle")

        run.control("Stop").click()
        run.expect_run("stopped")
        run.let("b")
        site.threads.resume(run.thread)
        run.confirm("Approve")

        run.expect_run("completed")
        run.expect_nodes(a="done", b="done", ok="done", c="done")
        worker.says(f"{run.thread}: completed")

        thread = run.thread
        postgres.stop()
        try:
            expect(page.get_by_text("Check that the server is up")).to_be_visible()
            Folder(server).visit(page, "/runs")
            expect(page.get_by_text("Check that the server is up")).to_be_visible()
        finally:
            postgres.start()
        expect(page.get_by_text("Check that the server is up")).to_have_count(0)
        expect(page.get_by_text(thread)).to_be_visible()
        assert "Traceback" not in server.log, server.log
