"""Files that reach models: their form on the wire, refusals, and what is stored and charged."""

import gzip
import json
from base64 import b64decode, b64encode
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from studio import END, START, Agent, Channel, StateGraph, Store
from studio.agents.remote import file_rules
from studio.runtime.threads import Threads
from tests.agents.graphs import calls, chat, data_of, failure, one_node, outcomes, says, scripted
from tests.agents.loopback import Refusal, Turn
from tests.agents.mcp_site import McpSite
from tests.documents import image, pdf

PNG, PDF = image("Total 12.50"), pdf("Invoice 7", "Total 12.50")
PNG64, PDF64 = b64encode(PNG).decode(), b64encode(PDF).decode()
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG64}", f"data:application/pdf;base64,{PDF64}"
LINK = {"type": "image_url", "image_url": {"url": "https://pictures.example/7?size=large"}}
RETRY = {"attempts": 3}


def saved(name, data):
    Path(name).write_bytes(data)
    return Path(name)


def reading(agent, **fields):
    return one_node(agent, **{"prompt": "Read it.", "attach": ["scan"], **fields})


def listening(*replies, **settings):
    heard, left = [], list(replies)

    def model(messages):
        heard.append(messages)
        return left.pop(0) if left else "Done."

    return Agent(model=model, **settings), heard


def outline(content):
    """Each text, and each file's bytes."""
    return content if isinstance(content, str) else [part.get("text") or part["data"] for part in content]


def user(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


def text(words):
    return {"type": "text", "text": words}


def journal(path):
    """All that the database holds but for the files' own bytes, which are not base64."""
    return b"".join(file.read_bytes() for file in Path().glob(f"{path}*")).decode("latin-1")


def first_parts(request):
    body = request.body
    [message] = body.get("messages") or body.get("input") or body["contents"]
    return message.get("content") or message["parts"]


def test_every_provider_gets_an_image_and_a_pdf_in_its_own_form(server, provider):
    server.will(Turn("Read.", tokens=(5000, 0, 10)))
    files = [saved("till.png", PNG), *([] if provider == "ollama" else [saved("März 7.pdf", PDF)])]
    runner = reading(server.agent(provider, price={"input": 2, "output": 0}), store=Store("a.db"))
    events = []

    runner.invoke({"scan": files}, on_event=events.append)

    prompt, first_name, picture, *more = first_parts(server.requests[0])
    assert (prompt["text"], first_name["text"]) == ("Read it.", 'The file "till.png":')
    if provider == "ollama":
        assert (picture, more) == ({"type": "image_url", "image_url": {"url": PNG_URL}}, [])
        return
    second_name, document = more
    assert second_name["text"] == 'The file "März 7.pdf":'
    if provider == "openai":
        assert picture == {"type": "image_url", "image_url": {"url": PNG_URL}}
        assert (document["type"], document["file"]["file_data"]) == ("file", PDF_URL)
    elif provider == "openai-responses":
        assert (picture["type"], picture["image_url"]) == ("input_image", PNG_URL)
        assert (document["type"], document["file_data"]) == ("input_file", PDF_URL)
    elif provider == "anthropic":
        assert (picture["type"], document["type"]) == ("image", "document")
        assert picture["source"] == {"type": "base64", "media_type": "image/png", "data": PNG64}
        assert document["source"] == {"type": "base64", "media_type": "application/pdf", "data": PDF64}
    else:
        inline = [part["inlineData"] for part in (picture, document)]
        assert [b64decode(each["data"], altchars="-_") for each in inline] == [PNG, PDF]
        assert ["image/png" in inline[0].values(), "application/pdf" in inline[1].values()] == [True, True]
    assert outcomes(runner) == {"ok": (1, Decimal("0.01"))}
    kept = journal("a.db") + repr(events)
    assert "[till.png]" in kept and PNG64[:60] not in kept and PDF64[:60] not in kept
    assert not data_of(events, "warning")


def test_a_compatible_server_gets_openais_form(server):
    server.will("Read.")
    agent = Agent(model="openai-compatible:qwen", base_url=f"{server.url}/v1")

    reading(agent).invoke({"scan": [saved("a.png", PNG), saved("a.pdf", PDF)]})

    assert [part["type"] for part in first_parts(server.requests[0])][2::2] == ["image_url", "file"]


def test_a_file_joins_the_conversation_once_and_is_sent_on_every_turn(server):
    server.will("An invoice.", "12.50")
    channels = {"messages": Channel(type="messages", default=[]), "scan": Channel(type="file")}
    runner = reading(server.agent(), channels=channels, messages="messages", prompt=None, into=None)

    runner.invoke({**says("What is it?"), "scan": saved("a.pdf", PDF)}, thread_id="t")
    state = runner.invoke(says("And its total?"), thread_id="t").state

    contents = [message["content"] for message in state["messages"]]
    file = [{"type": "file", "file": state["scan"]}]
    assert contents == ["What is it?", file, "An invoice.", "And its total?", "12.50"]
    assert [request.text.count(PDF64) for request in server.requests] == [1, 1]


def test_a_resume_does_not_send_or_pay_again(server):
    def book():
        return "Booked."

    server.will(Turn(calls=[("book", {})]), "Done.")
    runner = reading(server.agent(tools=[{"call": book, "approval": True}]))

    assert runner.invoke({"scan": saved("a.pdf", PDF)}, thread_id="t").status == "paused"
    runner.answer("t", "approve")

    assert runner.invoke(thread_id="t").state["reply"] == "Done."
    assert len(server.requests) == outcomes(runner)["ok"][0] == 2


@pytest.mark.parametrize("nothing", [None, [], "", [None]])
def test_attaching_nothing_asks_plainly(nothing):
    agent, heard = listening()

    reading(agent).invoke({"scan": nothing})

    assert heard == [[{"role": "user", "content": "Read it."}]]


def test_plain_text_goes_as_text_in_whatever_encoding_it_was_saved():
    agent, heard = listening()

    reading(agent).invoke({"scan": saved("sums.csv", "Größe;Preis\r\nweiß;12 €".encode("cp1252"))})

    assert heard[0][0]["content"] == 'Read it.\n\n<file name="sums.csv">\nGröße;Preis\nweiß;12 €\n</file>'


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.docx", b"PK\x03\x04", "with an `extract` node"),
        ("a.xlsx", b"PK\x03\x04", "with an `extract` node"),
        ("a.gz", gzip.compress(b"Hi" * 99, mtime=0), "with an `extract` node"),
        ("a.pdf", pdf("Hi", password="x"), "is locked"),
        ("a.pdf", PDF[:200], "is damaged"),
        ("a.png", b"not a picture", "a.png"),
        ("a.txt", b"\x01\x00\x02\x00\x00\x00\xff" * 9, "cannot be read as text"),
    ],
    ids=range(7),
)
def test_a_file_that_no_model_takes_is_refused_once_and_before_any_request(server, name, data, words):
    runner, events = reading(server.agent(), retry=RETRY), []

    message = failure(runner, {"scan": saved(name, data)}, on_event=events.append)

    assert name in message and words in message
    assert not server.requests and not data_of(events, "node_retry")


def test_a_files_bytes_tell_its_kind_and_a_fax_is_sent_with_all_its_pages():
    agent, heard = listening()
    sheets = [Image.new("L", (80, 100), shade) for shade in (0, 255)]
    sheets[0].save("fax.tif", save_all=True, append_images=sheets[1:])

    reading(agent).invoke({"scan": [Path("fax.tif"), saved("scan", PDF), saved("run.log", b"All well.")]})

    _, *fax, scan, log = heard[0][0]["content"]
    assert [Image.open(BytesIO(page["data"])).convert("L").getpixel((0, 0)) for page in fax] == [0, 255]
    assert scan["media_type"] == "application/pdf" and "All well." in log["text"]


def test_a_path_as_text_is_no_file():
    assert '"scan" in `attach` gives the text "a.pdf", which is not a file' in failure(
        reading(scripted("Hi")), {"scan": "a.pdf"}
    )


@pytest.mark.parametrize("model", ["ollama:llama3.2", "lmstudio:qwen", "llamacpp:qwen", "vllm:qwen"])
def test_a_server_that_takes_no_pdf_is_not_sent_one(server, model):
    runner = reading(Agent(model=model, base_url=server.url))

    message = failure(runner, {"scan": saved("a.pdf", PDF)})

    assert f'"{model.partition(":")[2]}" cannot take "a.pdf"' in message and "`extract`" in message
    assert not server.requests and not outcomes(runner)


def test_a_providers_limits_on_pages_and_size_are_kept(server):
    runner = reading(server.agent("anthropic"))
    long = [saved("a.pdf", pdf(*"a" * 301)), saved("b.pdf", pdf(*"b" * 300))]
    large = saved("c.pdf", PDF.replace(b"%%EOF", b"%%EOF\n") + b" " * 25 * file_rules.MB + PDF[-60:])

    assert '"a.pdf" and "b.pdf": that is 601 pages' in failure(runner, {"scan": long})
    assert "anthropic takes at most 32 MB" in failure(runner, {"scan": large}, thread_id="u")
    assert not server.requests


@pytest.mark.parametrize(
    "refusal",
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (404, "No endpoints found that support image input"),
        (413, "Request Entity Too Large"),
        (422, f"Input should be a valid string: [{{'image_url': {{'url': '{PNG_URL}'}}}}]"),
    ],
    ids=range(5),
)
def test_a_providers_own_refusal_is_made_plain_and_is_final(server, refusal):
    server.will(refusal)
    spare = {"model": "openai:gpt-5.4", "base_url": f"{server.url}/v1"}
    runner = reading(server.agent(fallback=[spare]), retry=RETRY)

    message = failure(runner, {"scan": saved("a.png", PNG)})

    assert 'The model "gpt-5.4-mini" did not take "a.png".' in message and refusal[1][:20] in message
    assert PNG64[:30] not in message
    assert outcomes(runner) == {"file_refused": (1, 0)}


def test_a_fallback_gets_the_file_or_refuses_it(server):
    server.will(Refusal("down"), "Read.", Refusal("down"))
    seeing = {"model": "anthropic:claude-haiku-4-5", "base_url": server.url}
    blind = {"model": "ollama:llama3.2", "base_url": server.url}
    given = {"scan": saved("a.pdf", PDF)}

    assert reading(server.agent(fallback=[seeing])).invoke(given).state["reply"] == "Read."
    assert first_parts(server.requests[1])[-1]["source"]["data"] == PDF64
    assert '"llama3.2" cannot take "a.pdf"' in failure(reading(server.agent(fallback=[blind])), given)
    assert len(server.requests) == 3


def test_a_server_that_drops_a_file_is_found_out_by_its_count_of_tokens(server):
    server.will(Turn("I see nothing.", tokens=(21, 0, 4)))
    events = []

    reading(server.agent("ollama")).invoke({"scan": saved("a.png", PNG)}, on_event=events.append)

    assert 'may have dropped "a.png"' in data_of(events, "warning")[0]["message"]


def test_a_stand_ins_tokens_are_estimated_by_pixels_and_pages():
    runner = reading(scripted("Done"))
    files = [saved("a.png", PNG), saved("big.png", image("", size=(2000, 2000))), saved("a.pdf", PDF)]

    runner.invoke({"scan": files})

    assert runner.cost_report().rows[0]["input_tokens"] == 2 + 600 * 800 // 750 + 1600 + 2 * 1600


@pytest.mark.parametrize(
    ("part", "data"),
    [
        ({"type": "image_url", "image_url": {"url": PNG_URL, "detail": "low"}}, PNG),
        ({"type": "image_url", "image_url": PNG_URL}, PNG),
        ({"type": "image", "data": PNG64, "mimeType": "image/png"}, PNG),
        ({"type": "input_image", "image_url": PNG_URL}, PNG),
        ({"type": "file", "file": {"filename": "a.pdf", "file_data": PDF_URL}}, PDF),
        ({"type": "input_file", "filename": "a.pdf", "file_data": PDF64}, PDF),
        ({"type": "image", "base64": PNG64, "mime_type": "image/png"}, PNG),
        ({"type": "file", "source_type": "base64", "data": PDF64, "mime_type": "application/pdf"}, PDF),
        ({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG64}}, PNG),
    ],
    ids=range(9),
)
def test_other_libraries_parts_are_stored_as_files_and_shown(part, data):
    agent, heard = listening()

    state = chat(agent, store=Store("a.db")).invoke(user(text("What?"), part)).state

    assert outline(heard[0][0]["content"]) == ["What?", data]
    assert state["messages"][0]["content"][1]["file"]["size"] == len(data)
    assert b64encode(data).decode()[:60] not in journal("a.db")


def test_a_nodes_data_url_is_stored_only_in_a_channel_that_an_llm_node_reads():
    agent, heard = listening()
    message = user({"type": "image_url", "image_url": {"url": PNG_URL}})["messages"]
    graph = StateGraph(dict.fromkeys(("ours", "theirs"), Channel(type="messages")), agents={"eye": agent})
    graph.add_node("write", lambda state: {"ours": message, "theirs": message})
    graph.add_node("look", kind="llm", agent="eye", messages="ours")
    graph.add_edge(START, "write").add_edge("write", "look").add_edge("look", END)

    state = graph.compile().invoke().state

    assert state["ours"][0]["content"][0]["file"]["name"] == "image.png" and state["theirs"] == message
    assert outline(heard[0][0]["content"]) == [PNG]


def test_langchains_messages_carry_files_through_typed_state():
    from langchain_core.messages import HumanMessage
    from langgraph.graph import MessagesState

    agent, heard = listening()
    graph = StateGraph(MessagesState, typed=True, agents={"eye": agent})
    graph.add_node("look", kind="llm", agent="eye", messages="messages")
    graph.add_edge(START, "look").add_edge("look", END)
    asked = HumanMessage(["What?", {"type": "image", "base64": PNG64, "mime_type": "image/png"}])

    graph.compile(checkpointer=Store("a.db")).invoke({"messages": [asked]})

    assert outline(heard[0][0]["content"]) == ["What?", PNG] and PNG64[:60] not in journal("a.db")


def test_an_images_address_is_passed_on_and_never_fetched(server, provider):
    server.will("A cat.")
    link = {"type": "image_url", "image_url": {"url": f"{server.url}/cat?size=2", "detail": "low"}}
    runner = chat(server.agent(provider))

    if provider in ("gemini", "ollama"):
        assert "Download the image with an `http` node" in failure(runner, user(link))
        assert server.connections == 0
    else:
        runner.invoke(user(link))
        [part] = first_parts(server.requests[0])
        assert "image" in part["type"] and link["image_url"]["url"] in json.dumps(part)
        assert server.connections == 1


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ({"type": "hologram", "data": "x"}, 'its type is "hologram"'),
        ({"type": "input_audio", "input_audio": {"data": "AAAA"}}, 'its type is "input_audio"'),
        ({"txet": "Hi"}, "it has no type"),
        ({"type": "file", "file": {"file_id": "file-1"}}, "not a provider's file id"),
        ({"type": "image_url", "image_url": {"url": "cat.png"}}, '"cat.png" is neither'),
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,A"}}, "base64 is damaged"),
        ({"type": "file", "url": "https://files.example/a.pdf"}, "with an `http` node"),
    ],
)
def test_a_part_that_cannot_be_sent_is_refused(part, words):
    agent, heard = listening()

    message = failure(chat(agent), user(text("What?"), LINK, part))

    assert "Message 1 of the conversation has a part" in message and words in message and not heard


@pytest.mark.parametrize(
    "data",
    [
        {"type": "text", "text": "Hi", "author": "Ann"},
        {"type": "reasoning", "steps": [1]},
        {"type": "video", "url": "https://films.example/7"},
        [text("Sales"), {"type": "table", "rows": [1]}],
        [{"type": "document", "source": "wiki", "text": "Tides"}],
        [{"type": "document", "url": "https://wiki.example/tides"}],
        [{"type": "file", "file": "a.py"}, {"type": "image", "url": "a.png"}],
    ],
)
def test_data_that_resembles_parts_is_sent_as_json(data):
    agent, heard = listening()

    chat(agent).invoke(says(data))

    assert json.loads(heard[0][0]["content"]) == data


def test_a_tools_text_is_not_taken_for_base64():
    note = {"type": "file", "mime_type": "text/plain", "data": "high tide at noon, low at six"}

    def look():
        return note

    agent, heard = listening(calls(("look", {})), tools=[look])

    one_node(agent).invoke()

    assert json.loads(heard[1][-1]["content"]) == note


@pytest.mark.parametrize("way", ["edit", "fork", "answer", "subgraph"])
def test_base64_that_stays_in_the_state_still_reaches_the_model_as_an_image(server, way):
    server.will("A till.")
    given = user({"type": "image", "base64": PNG64, "mime_type": "image/png"})
    channels = {"messages": Channel(type="messages", default=[])}
    inner = StateGraph(channels, agents={"eye": server.agent()})
    inner.add_node("look", kind="llm", agent="eye", messages="messages").add_edge(START, "look")
    graph = StateGraph(channels)
    graph.add_node("check", kind="approval", edit=["messages"]).add_node("inner", inner, shares=["messages"])
    graph.add_edge(START, "check").add_edge("check", "inner", route="approve")
    runner, thread = graph.compile(checkpointer=Store("a.db")), "t"

    runner.invoke(given if way == "subgraph" else {}, thread_id=thread)
    if way == "edit":
        runner.update_state(thread, given)
    elif way == "fork":
        runner.invoke(thread_id=(thread := runner.fork(thread, 0, given)))
    runner.answer(thread, "approve", updates=given if way == "answer" else None)

    assert first_parts(server.requests[0])[-1] == {"type": "image_url", "image_url": {"url": PNG_URL}}


def test_a_files_tokens_stop_a_run_at_its_budget():
    graph = StateGraph(agents={"eye": scripted("Read.", price={"input": 1000, "output": 0})})
    for name in "ab":
        graph.add_node(name, kind="llm", agent="eye", prompt="Read it.", attach=["scan"], into=name)
    runner = graph.add_edge(START, "a").add_edge("a", "b").compile(checkpointer=Store("a.db"))

    assert runner.invoke({"scan": None}, budget=1).status == "completed"
    run = runner.invoke({"scan": saved("a.pdf", PDF)}, thread_id="t", budget=1)

    assert (run.status, run.state.get("b")) == ("stopped", None) and "budget" in run.reason
    assert runner.invoke(thread_id="t", budget=10).state["b"] == "Read."


@pytest.mark.parametrize("field", ["prompt", "context"])
def test_a_file_or_a_data_url_that_a_template_prints_is_shown_as_a_file(field):
    agent, heard = listening()
    runner = one_node(agent, **{field: "Compare {{ order.scan }} with {{ photo }}, of {{ other.name }}."})

    runner.invoke({"order": {"scan": saved("a.pdf", PDF)}, "photo": PNG_URL, "other": saved("b.png", b"")})

    assert [part["data"] for part in heard[0][-1]["content"] if "data" in part] == [PNG, PDF]
    texts = [each["content"] for each in heard[0][:-1]] + [it.get("text") for it in heard[0][-1]["content"]]
    assert 'Compare "a.pdf" with' in texts[0] and PNG64[:20] not in repr(texts)


def test_a_data_url_within_markup_is_left_out():
    agent, heard = listening()

    one_node(agent, prompt="{{ page }}").invoke({"page": f'<img src="{PNG_URL}">'})

    assert heard[0][0]["content"] == '<img src="[image/png data was left out]">'


def test_another_agents_file_and_a_system_messages_come_from_the_user():
    agent, heard = listening()
    picture = {"type": "image_url", "image_url": PNG_URL}
    said = [
        {"role": "system", "content": [text("Our logo:"), picture]},
        {"role": "assistant", "name": "painter", "content": [text("Here."), picture]},
    ]

    chat(agent).invoke({"messages": said})

    assert [(each["role"], outline(each["content"])) for each in heard[0]] == [
        ("system", "Our logo:"),
        ("user", [PNG]),
        ("user", ["painter:", "Here.", PNG]),
    ]


def test_a_nodes_own_code_can_attach():
    agent, heard = listening()

    def ask(state, ctx):
        ctx.agents["writer"].chat("Compare.", attach=[state["scan"], saved("b.png", PNG)])

    one_node(agent, kind="function", call=ask).invoke({"scan": saved("a.pdf", PDF)})

    assert outline(heard[0][0]["content"]) == ["Compare.", PDF, PNG]


def test_a_run_ends_on_a_text_in_any_part():
    graph = StateGraph({"talk": Channel(type="messages")}, termination={"text_match": "STOP"})
    graph.add_node("say", lambda state: {"talk": user(text("STOP"), LINK)["messages"]})
    graph.add_node("more", lambda state: {"talk": says("More")["messages"]})
    graph.add_edge(START, "say").add_edge("say", "more").add_edge("more", END)

    assert len(graph.compile().invoke().state["talk"]) == 1


def snap(ctx):
    return {"shot": ctx.files.save(PNG, "screen.png")}


def test_every_provider_is_shown_the_file_that_a_tool_gives(server, provider):
    server.will(Turn(calls=[("snap", {})]), "A till.", "Yes.")
    runner = chat(server.agent(provider, tools=[snap]), store=Store("a.db"))

    runner.invoke(says("Look."), thread_id="t")
    runner.invoke(says("Sure?"), thread_id="t")

    for request in server.requests[1:]:
        sent = request.text.replace("-", "+").replace("_", "/")
        assert sent.count(PNG64) == 1 and f'"text": "{PNG64[:20]}' not in sent and "screen.png" in sent
        assert f'"{PNG64}"' in sent or f'"{PNG_URL}"' in sent
    assert PNG64[:60] not in journal("a.db")


@pytest.mark.parametrize(
    "result",
    [PNG, PNG_URL, {"page": [PNG]}, [text("Here."), {"type": "image_url", "image_url": {"url": PNG_URL}}]],
    ids=range(4),
)
def test_an_image_that_a_tool_gives_in_another_form_is_stored_and_shown(result):
    def shoot():
        return result

    agent, heard = listening(calls(("shoot", {})), tools=[shoot])

    one_node(agent, store=Store("a.db")).invoke()

    assert outline(heard[1][-1]["content"])[1:] == [PNG] and PNG64[:60] not in journal("a.db")


def test_an_mcp_tools_image_and_pdf_are_stored_and_shown():
    blob = {"uri": "file:///a%20b.pdf", "blob": PDF64, "mimeType": "application/pdf"}
    content = [
        text("Taken."),
        {"type": "image", "data": PNG64, "mimeType": "image/png"},
        {"type": "resource", "resource": blob},
    ]
    with McpSite() as site:
        agent, heard = listening(calls(("give", {"content": content})), tools=[{"mcp": site.url}])
        state = chat(agent).invoke(says("Look.")).state

    assert outline(heard[1][-1]["content"]) == ["Taken.", PNG, PDF]
    assert [part["file"]["name"] for part in state["messages"][2]["content"][1:]] == ["image.png", "a b.pdf"]


def test_a_tools_file_that_cannot_be_shown_is_told_and_fails_nothing(server):
    def export(ctx):
        return [ctx.files.save(*each) for each in ((b"PK", "a.xlsx"), (PDF, "a.pdf"), (PNG, "a.png"))]

    server.will(Turn(calls=[("export", {})]), (400, "this model does not support images"), "Exported.")
    events = []

    run = one_node(server.agent("ollama", tools=[export])).invoke(on_event=events.append)

    assert run.state["reply"] == "Exported."
    assert server.requests[-1].text.count("cannot be shown to you") == 3
    warned = [each["message"].split('"')[1] for each in data_of(events, "warning")]
    assert warned == ["a.xlsx", "a.pdf", "a.png"]


def test_a_stand_in_picks_its_reply_by_a_files_name_or_the_question():
    chosen = {"bill-1": "One.", "bill-10": "Ten.", "weather": "Rain."}
    runner = reading(Agent(model="scripted", replies_to=chosen), prompt="{{ question }}", retry=RETRY)

    def reply(question, name=None):
        return runner.invoke({"question": question, "scan": name and saved(name, PDF)}).state["reply"]

    assert [reply("Read.", "bill-10.pdf"), reply("Read.", "bill-1.pdf")] == ["Ten.", "One."]
    assert reply("How is the weather?") == "Rain."
    message = failure(runner, {"question": "Read.", "scan": saved("mine.pdf", PDF)})
    assert "A stand-in cannot read" in message and '"mine.pdf"' in message and "Connect a model" in message


def test_a_stand_ins_chosen_tool_call_is_made_once_and_replies_are_the_fallback():
    def stock():
        return "4 bolts"

    chosen = {"stock": calls(("stock", {})), "4 bolts": "Four."}
    runner = chat(scripted("Pardon?", replies_to=chosen, tools=[stock]))

    assert runner.invoke(says("Any in stock?"), thread_id="t").state["reply"] == "Four."
    assert runner.invoke(says("Hm."), thread_id="t").state["reply"] == "Pardon?"


def test_a_tools_saved_file_lasts_as_long_as_its_thread():
    agent, heard = listening(calls(("snap", {})), tools=[snap])
    runner = one_node(agent, store=(store := Store("a.db")))

    runner.invoke(thread_id="t")
    file = heard[1][-1]["content"][-1]["file"]

    assert runner.files.read(file) == PNG
    Threads(store._open(None)).delete("t")
    assert not runner.files.has(file)
