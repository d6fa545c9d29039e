"""A notification that has failed, on the run's page."""

from playwright.sync_api import expect

from tests.receivers import Receiver

GRAPH = """
notify: [{on: completed, url: "{{ env.NOTIFY_URL }}"}]
nodes: {a: {kind: set}}
edges: [{from: START, to: a}]
"""


def test_a_failure_shows_until_it_is_sent_again(project, runs, page):
    with Receiver() as receiver:
        receiver.answers["/hook"] = lambda: (410, {})
        project.write(".env", f"NOTIFY_URL={receiver.url}/hook")
        runs.start(GRAPH, "told")
        project.visit(page, "/run?thread=told")
        notice = page.get_by_role("alert").filter(has_text='The "completed" notification was not delivered')
        expect(notice).to_contain_text("It was given up.")

        receiver.answers.clear()
        notice.get_by_role("button", name="Send now").click()

        expect(notice).to_have_count(0)
