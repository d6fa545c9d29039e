"""A provider that says nothing, and one that is down, in the debugger."""

import re
import threading

from playwright.sync_api import expect

from tests.agents.odd_replies import OddProvider, Pings, stream
from tests.browser.debugging import Debugging, chain


def test_a_silent_fallback_shows_its_wait_and_limit_also_in_a_tab_opened_later(project, page):
    with OddProvider() as provider:
        (body, end), go_on = stream(text="The tide is high"), threading.Event()
        provider.will(stream(text="Half a thought")[0], [*body[:2], Pings(go_on), *body[2:], *end])
        address = f"base_url: '{provider.url}/v1'"
        agent = f"{{model: 'openai:main', {address}, fallback: [{{model: 'openai:spare', {address}}}]}}"
        graph = chain(write="{kind: llm, agent: poet, prompt: Go, into: log}")
        run = Debugging(project, page, f"{graph}\nagents: {{poet: {agent}}}")
        try:
            run.run("running")
            expect(run.node("write")).to_contain_text("silent for", timeout=120_000)

            page.reload()
            expect(run.node("write")).to_contain_text(re.compile(r"silent for \d+ s, limit 10 min"))
            run.inspect("write")
            expect(run.section("Waiting")).to_contain_text("openai:spare has said nothing for")
            expect(run.section("Waiting")).not_to_have_text(run.section("Waiting").inner_text())
            expect(run.section("Waiting")).to_contain_text("The limit is 10 min")
            expect(run.section("A model failed: asking openai:spare instead")).to_contain_text("dropped")
            expect(run.section("Reply so far").locator("pre")).to_have_text("The ti")
        finally:
            go_on.set()
        run.expect_run("completed")
        expect(run.section("Waiting")).to_be_hidden()
        expect(run.section("Reply from openai:spare")).to_contain_text("The tide is high")
