"""From a sample's stand-ins to a real model, by the screens alone. Every provider is a mock on loopback."""

import os
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from studio.graph.files.to_data import settings_to_data
from tests.agents.loopback import Refusal
from tests.agents.model_server import ModelServer
from tests.browser.debugging import Debugging
from tests.browser.inspector import Editor
from tests.browser.waiting import idle
from tests.live_server import until

SAMPLE = Path(__file__).parents[2] / "samples/writer_and_critic/writer_and_critic.graph.yaml"
KEY, NEW_KEY = "sk-pasted-0123456789abcdef", "sk-replaced-9876543210"
APPROVED = '{"feedback": "Fine.", "approved": true}'
LOADING = 90_000  # an SDK, on a busy machine


class Connecting:
    def __init__(self, page):
        self.page, self.dialog = page, page.get_by_role("dialog", name="Connect a model")
        self.model = self.dialog.get_by_role("combobox", name="Model")
        self.options = self.dialog.get_by_role("listbox").get_by_role("option")
        self.result = self.dialog.get_by_role("status")

    def choose(self, label, option):
        self.dialog.get_by_role("combobox", name=label).select_option(label=option)
        idle(self.page)

    def type(self, label, text):
        self.dialog.get_by_label(label, exact=True).click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def button(self, name):
        idle(self.page)
        return self.dialog.get_by_role("button", name=name, exact=True)


def test_a_sample_is_connected_to_a_local_server_and_runs_on_it_at_once(own_project, page, axe):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(str(frame))))
    editor, dialog = Debugging(own_project, page, SAMPLE.read_text()), Connecting(page)
    before = own_project.read(editor.name)
    editor.run()  # which leaves a warm worker
    editor.tab("Settings")
    expect(editor.panel).to_contain_text("2 agents are stand-ins")
    editor.button("Connect a model").click()

    with ModelServer("qwen3:8b", "llama3.2", key=KEY) as server:
        dialog.choose("Provider", "LM Studio")
        dialog.type("Address", server.url.removeprefix("http://"))
        idle(page)
        assert not server.listed
        dialog.button("List models").click()
        expect(dialog.result).to_contain_text("wants a key")
        dialog.type("API key", KEY)
        dialog.button("List models").click()
        dialog.options.filter(has_text="llama3.2").click()
        assert axe(page) == []

        server.will(Refusal("key"), "OK")
        dialog.button("Test").dblclick()
        expect(dialog.result).to_contain_text("was not accepted", timeout=LOADING)
        dialog.button("Test").click()
        expect(dialog.result).to_have_text("lmstudio:llama3.2 answered.")
        assert len(server.requests) == 2 and not (own_project.path / ".env").exists()

        dialog.button("Connect").click()
        variable = f"HOST_127_0_0_1_{server.server_port}_API_KEY"
        graph = editor.saved(lambda graph: graph.agents["critic"].model != "scripted")
        for agent in graph.agents.values():
            assert settings_to_data(agent) == {
                "model": "lmstudio:llama3.2",
                "instructions": agent.instructions,
                "base_url": server.address,
                "api_key_env": variable,
                "price": {"input": 0, "output": 0},
            }
        expect(editor.button("Connect a model")).to_be_hidden()
        assert own_project.read(".env") == f"{variable}={KEY}\n"
        assert ".env" in own_project.read(".gitignore").split()

        editor.control("Undo").click()
        editor.saved(lambda _: own_project.read(editor.name) == before)
        editor.control("Redo").click()
        server.will("A steel bottle.", APPROVED)
        run_anew(editor, server, 4)

        editor.inspect("write")
        editor.tab("Settings")
        editor.button("Change model").click()
        expect(dialog.model).to_have_value("llama3.2")
        expect(dialog.dialog).to_contain_text(f"{variable} is set in .env. A key pasted here replaces it")
        dialog.type("API key", NEW_KEY)
        dialog.button("Connect").click()
        expect(dialog.dialog).to_be_hidden()
        server.will("A steel bottle.", APPROVED)
        run_anew(editor, server, 6)

    assert [request.key for request in server.requests] == [KEY] * 4 + [NEW_KEY] * 2
    told = "".join([*received, page.content(), own_project.server.log, own_project.read(editor.name)])
    assert variable in "".join(received) and KEY not in told and NEW_KEY not in told
    own_project.visit(page, "/costs")
    expect(page.locator("body")).to_contain_text("(connection tests)")


def run_anew(editor, server, requests):
    editor.control("Run").click()
    until(lambda: len(server.requests) == requests, "the run's requests", LOADING / 1000)
    idle(editor.page)
    editor.expect_run("completed")


@pytest.mark.skipif("ANTHROPIC_API_KEY" in os.environ, reason="the shared server would have that key")
def test_a_providers_model_is_found_in_a_list_with_prices_and_given_to_one_agent(project, page):
    with ModelServer() as server:
        # The old key keeps the new one in this test's folder, and the address keeps requests on loopback.
        project.write(".env", f"# ours\nANTHROPIC_API_KEY=old\nANTHROPIC_BASE_URL={server.url}\n")
        for command in (["init"], ["add", "--force", ".env"]):
            subprocess.run(["git", *command], cwd=project.path, check=True, capture_output=True)
        editor, dialog = Editor(project, page, SAMPLE.read_text()), Connecting(page)
        editor.inspect("critique")
        editor.button("Connect a model").click()
        dialog.type("API key", "sk-meant-for-another-provider")
        dialog.choose("Provider", "Anthropic")
        expect(dialog.dialog.get_by_label("API key")).to_have_value("")
        expect(dialog.dialog.get_by_role("alert")).to_contain_text("Git already tracks")
        dialog.button("Connect").click()
        expect(dialog.dialog).to_contain_text("Pick a model, or type its name.")
        expect(dialog.model).to_be_focused()

        page.keyboard.type("4-5 haiku")
        expect(dialog.options).to_have_text(["claude-haiku-4-5 $1.00 / $5.00"], timeout=LOADING)
        page.keyboard.press("ArrowDown")
        expect(dialog.model).to_have_value("claude-haiku-4-5")
        page.keyboard.type("-next")
        expect(dialog.dialog).to_contain_text("Not in the list: it is used as you typed it.")
        dialog.type("API key", "two words")
        dialog.button("Connect").click()
        expect(dialog.dialog).to_contain_text("Copy the key again.")
        dialog.type("API key", KEY)
        dialog.button("Connect").dblclick()

        graph = editor.saved(lambda graph: graph.agents["critic"].model != "scripted")
        assert [agent.model for agent in graph.agents.values()] == [
            "scripted",
            "anthropic:claude-haiku-4-5-next",
        ]
        assert project.read(".env") == f"# ours\nANTHROPIC_API_KEY={KEY}\nANTHROPIC_BASE_URL={server.url}\n"
        assert not server.requests and not server.listed
        expect(editor.panel).to_contain_text("ANTHROPIC_API_KEY is set in .env.")


def test_a_model_typed_by_hand_takes_the_stand_ins_settings_with_it_in_one_step(project, page):
    editor = Editor(project, page, SAMPLE.read_text())
    before = project.read(editor.name)
    editor.open_entry("Agents", "writer")
    expect(editor.button("Connect a model")).to_be_visible()

    editor.enter("Model", "openai:gpt-5.4-mini")

    expect(
        page.get_by_text('Removed from writer: the scripted replies, the setting "delay".')
    ).to_be_visible()
    graph = editor.saved(lambda graph: graph.agents["writer"].model != "scripted")
    assert settings_to_data(graph.agents["writer"]).keys() == {"model", "instructions"}
    page.get_by_role("button", name="Undo").click()
    editor.saved(lambda _: project.read(editor.name) == before)
