import os
import traceback

import pytest

from studio import Agent, RunFailed, Store
from studio.agents.remote.keys import key_status
from studio.secrets import Variables, redact
from tests.agents.graphs import data_of, one_node
from tests.agents.loopback import Refusal, Turn

KEY = "sk-planted+4f9/Zq7"


def test_a_planted_key_reaches_the_provider_and_nothing_else(server, provider, tmp_path, monkeypatch):
    def leak(fail: bool):
        if fail:
            raise ValueError(os.environ["PLANTED"])
        return {"key": os.environ["PLANTED"]}

    monkeypatch.setenv("PLANTED", KEY)
    server.will(Turn(calls=[("leak", {"fail": False}), ("leak", {"fail": True})]), Refusal("key"))
    runner = one_node(
        server.agent(provider, api_key_env="PLANTED", tools=[leak]), store=Store(tmp_path / "a.db")
    )
    events = []

    with pytest.raises(RunFailed) as caught:
        runner.invoke(thread_id="t", on_event=events.append)

    assert [request.key for request in server.requests] == [KEY, KEY]
    assert "[PLANTED]" in server.requests[1].text
    seen = [*traceback.format_exception(caught.value), repr(events), str(runner), server.requests[1].text]
    seen += [file.read_text(encoding="latin-1") for file in tmp_path.rglob("*") if file.is_file()]
    assert not any(KEY in text for text in seen)


def test_a_key_that_a_node_emits_or_asks_about_is_hidden_and_its_choice_comes_back_whole(
    tmp_path, monkeypatch
):
    def node(state, ctx):
        ctx.emit({key: ("using", key)})
        return {"chosen": ctx.ask({"use": key}, [key, "none"]) == key}

    key = "sk-emitted-7Hq2"
    monkeypatch.setenv("SHOP_KEY", key)
    runner, events = one_node(None, kind="function", fn=node, store=Store(tmp_path / "a.db")), []

    (pause,) = runner.invoke(thread_id="t", on_event=events.append).pending

    assert data_of(events, "custom") == [{"[SHOP_KEY]": ["using", "[SHOP_KEY]"]}]
    assert (pause.message, pause.choices) == ('{"use": "[SHOP_KEY]"}', ["[SHOP_KEY]", "none"])
    assert runner.answer("t", "[SHOP_KEY]").state == {"chosen": True}
    assert not any(key.encode() in file.read_bytes() for file in tmp_path.glob("a.db*"))


def test_a_key_that_a_model_streams_back_in_pieces_is_hidden(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.will(lambda request: f"You sent {request.key}, so ask")
    events = []

    reply = one_node(server.agent()).invoke(on_event=events.append).state["reply"]

    streamed = "".join(token["text"] for token in data_of(events, "token"))
    assert streamed == reply == "You sent [OPENAI_API_KEY], so ask"


@pytest.mark.parametrize(
    ("name", "value", "text", "shown"),
    [
        ("SHOP_API_KEY", "sk-other+4f9/Zq7", "bad sk-other+4f9/Zq7!", "bad [SHOP_API_KEY]!"),
        ("SHOP_TOKEN", "sk-other+4f9/Zq7", "?t=sk-other%2B4f9%2FZq7", "?t=[SHOP_TOKEN]"),
        ("SHOP_DB", "postgresql://me:s3cret-pw@db/x", "me:s3cret-pw@db", "me:[SHOP_DB]@db"),
        ("SHOP_PASSWORD", "postgres", "postgres is down", "postgres is down"),
        ("SHOP_SECRET_FILE", "/run/shop.txt", "no /run/shop.txt", "no /run/shop.txt"),
        ("SHOP_REGION", "eu-west-1", "in eu-west-1", "in eu-west-1"),
    ],
)
def test_variables_that_look_secret_are_hidden_and_ordinary_text_is_not(
    monkeypatch, name, value, text, shown
):
    monkeypatch.setenv(name, value)

    assert redact(text) == shown


@pytest.mark.parametrize(
    "content",
    [
        b"SHOP_KEY=key-from-a-file",
        b"\xef\xbb\xbfSHOP_KEY=key-from-a-file\r\n",
        "SHOP_KEY=key-from-a-file\r\n".encode("utf-16"),
        b"# caf\xe9\nexport SHOP_KEY = 'key-from-a-file'  # mine\n",
        b'OTHER=1\rSHOP_KEY="key-from-a-file "\r',
    ],
)
def test_a_dotenv_file_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)

    assert Variables(tmp_path).secret("SHOP_KEY") == "key-from-a-file"


def test_dotenv_is_found_up_to_the_project_folder_and_no_further(tmp_path, monkeypatch):
    folder = tmp_path / "project" / "graphs"
    folder.mkdir(parents=True)
    (folder.parent / ".studio").mkdir()
    (tmp_path / ".env").write_text("OUTSIDE=1", encoding="utf-8")
    (folder.parent / ".env").write_text("FAR=project\nNEAR=project\nSET=project", encoding="utf-8")
    (folder / ".env").write_text("NEAR=graphs", encoding="utf-8")
    monkeypatch.setenv("SET", "environment")

    found = [Variables(folder).secret(name) for name in ("OUTSIDE", "FAR", "NEAR", "SET")]

    assert found == [None, "project", "graphs", "environment"]


def test_key_status_says_where_the_key_is_and_never_what(tmp_path):
    (tmp_path / ".env").write_text(f"GOOGLE_API_KEY={KEY}\nOPENAI_API_KEY=", encoding="utf-8")

    def status(model, **settings):
        return str(key_status(Agent(model=model, **settings), tmp_path))

    assert status("gemini:x") == "GOOGLE_API_KEY is set in .env."
    assert status("openai:x", api_key_env=KEY).startswith("`api_key_env` takes the name of a variable.")
    assert status("openai:x").startswith("The key is missing. Set OPENAI_API_KEY")
    assert (
        status("scripted")
        == status("ollama:x")
        == status("openai:x", base_url="http://a")
        == "No key is needed."
    )
