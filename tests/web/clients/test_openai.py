"""The official `openai` client, talking to graphs."""

import json
import socket
from base64 import b64encode
from contextlib import suppress

import openai
import psutil
import pytest

from tests.agents.dialects import Turn
from tests.live_server import PATIENCE, Server, until
from tests.web.clients.conftest import project

ECHO, ACT, CHAT, REVIEW = (f"{name}.graph.yaml" for name in ("echo", "act", "chat", "desk/review"))


def client_of(server, token=None):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=token or server.token, timeout=PATIENCE)


@pytest.fixture
def client(server):
    with client_of(server) as client:
        yield client


def user(content):
    return {"role": "user", "content": content}


def ask(client, model, *messages, thread=None, **more):
    messages = [user(each) if isinstance(each, str) else each for each in messages]
    headers = {"Studio-Thread": thread} if thread else {}
    return client.chat.completions.create(model=model, messages=messages, extra_headers=headers, **more)


def text(completion):
    return completion.choices[0].message.content


def streamed(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_the_models_are_the_graphs_that_take_a_message(client):
    assert [model.id for model in client.models.list()] == [ACT, CHAT, REVIEW, ECHO, "ported.py:graph"]
    assert client.models.retrieve(REVIEW).id == REVIEW
    with pytest.raises(openai.NotFoundError, match="no model"):
        ask(client, "gpt-4o", "Hello")
    with pytest.raises(openai.BadRequestError, match='requires "lines"'):
        ask(client, "order.graph.yaml", "Hello")


def test_what_a_chat_app_sends_becomes_the_conversation(client, api):
    data = f"data:text/plain;base64,{b64encode(b'Some notes').decode()}"
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    done = ask(
        client,
        ECHO,
        {"role": "developer", "content": "Speak French."},
        user([{"type": "text", "text": "Hello"}]),
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "The app's own"},
        {"role": "assistant", "content": "Bonjour", "name": "Echo"},
        user(
            [
                {"type": "text", "text": "Read"},
                {"type": "file", "file": {"filename": "a.txt", "file_data": data}},
            ]
        ),
        temperature=0.2,
        extra_body={"chat_id": "7"},
    )

    *history, last = json.loads(text(done))
    assert [tuple(each.values()) for each in history] == [
        ("system", "Be brief."),
        ("system", "Speak French."),
        ("user", "Hello"),
        ("assistant", "Bonjour"),
    ]
    file = last["content"][1]["file"]
    assert (file["name"], api.get(f"/api/files/{file['sha256']}").content) == ("a.txt", b"Some notes")


def test_a_named_thread_gets_only_what_is_new(client):
    rules = {"role": "system", "content": "Rules"}
    first = ask(client, ECHO, rules, "One", thread="caf%C3%A9")
    second = ask(client, ECHO, rules, "One", first.choices[0].message.to_dict(), "Two", thread="caf%C3%A9")

    assert second.studio["thread_id"] == "café"
    said = [each["content"] for each in json.loads(text(second))]
    assert said == ["Be brief.", "Rules", "One", text(first), "Two"]


def test_a_graph_ported_from_langgraph_holds_a_conversation(client):
    replies = [text(ask(client, "ported.py:graph", "Hi", thread="ported")) for _ in range(2)]
    assert replies == ["I see 1.", "I see 3."]


def test_a_stream_gives_the_same_reply_and_the_usage_of_its_own_turn(client, provider):
    provider.will("Hello there, you.", "Hello there, you.")
    raw = client.chat.completions.with_raw_response.create(model=CHAT, messages=[user("Hi")])
    whole, usage = raw.parse(), {"stream_options": {"include_usage": True}}
    chunks = list(ask(client, CHAT, "Again", thread=raw.headers["Studio-Thread"], stream=True, **usage))

    assert streamed(chunks) == text(whole) == "Hello there, you."
    assert chunks[-2].choices[0].finish_reason == "stop"
    assert chunks[-1].usage == whole.usage and whole.usage.total_tokens > 0


def test_words_arrive_as_they_are_said_and_a_reply_that_starts_anew_is_an_error(client, provider, server):
    provider.will(Turn("First try.", ending="held"), "Second try.")
    chunks = ask(client, CHAT, "Hi", thread="anew", stream=True)
    assert any(streamed([chunk]) for chunk in chunks)

    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if provider.server_port in (each.raddr.port for each in process.net_connections() if each.raddr):
                process.kill()

    with pytest.raises(openai.APIError, match="written anew"):
        list(chunks)
    assert text(ask(client, CHAT, thread="anew")) == "Second try."


def test_a_draft_is_kept_back_until_a_person_approves_it(client, api):
    assert (
        streamed(ask(client, REVIEW, "Write", thread="draft", stream=True)) == "The run waits for a person."
    )
    with pytest.raises(openai.ConflictError, match=r"waits for a person\. Your message was not added"):
        ask(client, REVIEW, "Well?", thread="draft")
    assert ask(client, REVIEW, thread="draft").studio["waits_for"] == "person"

    api.post("/api/threads/draft/answer", json={"choice": "approve"})

    assert text(ask(client, REVIEW, thread="draft")) == "A confidential draft."


def test_a_failed_run_is_not_repeated_and_the_next_message_takes_its_place(client, api):
    before = api.get("/api/threads").json()["total"]
    with pytest.raises(openai.InternalServerError, match="an inner secret") as raised:
        ask(client, ACT, "fail")
    assert api.get("/api/threads").json()["total"] == before + 1

    thread = raised.value.response.headers["Studio-Thread"]
    with pytest.raises(openai.APIError, match="The run failed"):
        list(ask(client, ACT, "fail", thread=thread, stream=True))
    assert text(ask(client, ACT, "this", thread=thread)) == "Done: this"


def test_a_run_outlives_its_client(client, server):
    ask(client, ACT, "left.gate", thread="left", stream=True).close()
    with pytest.raises(openai.ConflictError, match="has not finished"):
        ask(client, ACT, "More", thread="left")

    (server.folder / "left.gate").touch()

    assert text(ask(client, ACT, thread="left")) == "Done: left.gate"


def test_a_run_token_has_only_its_own_graphs_and_threads(client, server):
    ask(client, ACT, "Mine", thread="others")
    with client_of(server, server.add_token("app", "run", graphs=[ACT])) as app:
        assert [model.id for model in app.models.list()] == [ACT]
        for refused in ((ECHO, "Hi"), (ACT, "Hi"), (ACT,)):
            with pytest.raises(openai.PermissionDeniedError):
                ask(app, *refused, thread=None if ECHO in refused else "others")
        with pytest.raises(openai.InternalServerError) as raised:
            ask(app, ACT, "fail", thread="own")
        assert "secret" not in str(raised.value)
        assert text(ask(app, ACT, "Again", thread="own")) == "Done: Again"


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"messages": "Hi"}, "list of messages"),
        ({"messages": []}, "message from the user"),
        ({"messages": [user(" ")]}, "is empty"),
        ({"messages": [{"role": ["user"]}]}, "roles"),
        (
            {"messages": [user([{"type": "image_url", "image_url": {"url": "https://a.invalid/b"}}])]},
            "not fetched",
        ),
        ({"messages": [user([{"type": "image_url", "image_url": "data:image/png;base64,!"}])]}, "damaged"),
        (
            {"messages": [user([{"type": "image_url", "image_url": "data:image/png,x"}])], "model": ACT},
            "no files",
        ),
        ({"messages": [user("Hi")], "n": 2}, "one reply"),
        ({"messages": [user("\0")]}, "NUL"),
    ],
)
def test_a_bad_request_is_told_what_to_do(api, body, advice):
    response = api.post("/v1/chat/completions", json={"model": ECHO} | body)
    assert response.status_code == 400 and advice in response.json()["error"]["message"]


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/mcp"])
def test_a_large_body_is_refused_before_it_is_sent(server, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.token}\r\n"
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        connection.sendall(f"{head}Content-Length: {2**26}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_drain_finishes_the_running_node_and_starts_nothing(tmp_path):
    with Server(project(tmp_path), unattended=True) as server, client_of(server) as client:
        chunks = ask(client, ACT, "drain.gate", thread="drained", stream=True)
        until((server.folder / "drain.gate.reached").exists)
        server.process.terminate()
        until(lambda: "Draining" in server.log)
        with pytest.raises(openai.InternalServerError, match="nothing was started") as raised:
            ask(client.with_options(max_retries=0), ACT, "New")
        assert raised.value.response.headers["x-should-retry"] == "true"

        (server.folder / "drain.gate").touch()

        assert streamed(chunks) == "Done: drain.gate"
        assert server.process.wait(PATIENCE) == 0 and "Traceback" not in server.log


def test_asking_for_the_reply_of_an_unknown_thread_says_so(client):
    with pytest.raises(openai.NotFoundError, match='no thread "misspelt"'):
        ask(client, ECHO, thread="misspelt")
