"""Every provider of pydantic-ai: by its prefix, and by its address."""

import ast
import inspect
import json
import re
import sys
from urllib.parse import urlsplit

import pytest
from pydantic_ai.models import known_model_names
from pydantic_ai.providers import infer_provider_class

from studio import Agent
from studio.agents.remote import providers
from studio.agents.remote.endpoint import Endpoint
from studio.agents.remote.keys import key_status
from studio.agents.remote.providers import PROVIDERS, model_fault, provider_named
from studio.errors import AgentError
from tests.agents.graphs import failure, one_node, outcomes, printed_by
from tests.agents.loopback import Refusal, Turn
from tests.agents.test_providers import VERDICT, add

KEY, OTHER_KEY = "key-of-the-test-1", "key-of-the-test-2"
NAMES = {"bedrock-mantle": "openai.gpt-oss-120b", "openrouter": "openai/gpt-4o"}
# These send no key over plain HTTP.
NOT_HTTP = ("bedrock", "gateway/bedrock", "gateway/converse", "xai", "claude-agent", "openai-codex")


def registered():
    cases = ast.walk(ast.parse(inspect.getsource(infer_provider_class)))
    listed = {name.partition(":")[0] for name in known_model_names() if ":" in name}
    return sorted(listed | {case.value.value for case in cases if isinstance(case, ast.MatchValue)})


@pytest.fixture
def proxy(server, monkeypatch):
    """The loopback server gets every request, whichever host it names."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else server.url)
    for provider in PROVIDERS.values():
        for _, name in provider.options:
            monkeypatch.delenv(name, raising=False)
    return server


@pytest.mark.parametrize("prefix", sorted({*registered(), *PROVIDERS} - {*NOT_HTTP}))
def test_each_prefix_makes_one_request_with_its_key_or_says_why_not(prefix, proxy, tmp_path, monkeypatch):
    model = f"{prefix}:{NAMES.get(prefix, 'some-model')}"
    if fault := model_fault(model):
        assert "is not a provider" not in fault
        return
    monkeypatch.setenv("OPENAI_API_KEY", OTHER_KEY)
    monkeypatch.delenv(variable := provider_named(prefix).key_variables[0], raising=False)
    (tmp_path / ".env").write_text(f"{variable}={KEY}\nAWS_REGION=us-east-1\n")
    proxy.will(*[Refusal("down")] * 3)
    runner = one_node(Agent(model=model, base_url="http://models.test/v1"), folder=tmp_path)

    message = failure(runner)

    if extra := re.search(r'pip install "\.\[(.+)]"', message):
        assert extra[1] == PROVIDERS[prefix].extra and not proxy.requests and not outcomes(runner)
    else:
        assert [request.key for request in proxy.requests] == [KEY], message
        assert list(outcomes(runner)) == ["unavailable"], message


@pytest.mark.parametrize("prefix", NOT_HTTP[:-1])
def test_the_other_prefixes_give_a_model_or_name_their_extra(prefix):
    provider = PROVIDERS[prefix]
    endpoint = Endpoint("m", "https://127.0.0.1:1", "", "", KEY, (("region_name", "us-east-1"),))

    try:
        assert provider.connect(endpoint, None).model_name == "m"
    except AgentError as error:
        assert f'pip install ".[{provider.extra}]"' in str(error)


def test_bedrock_signs_one_request_with_the_credentials_of_dotenv(proxy, tmp_path):
    (tmp_path / ".env").write_text(f"AWS_REGION=eu-west-1\nAWS_ACCESS_KEY_ID=ID\nAWS_SECRET_ACCESS_KEY={KEY}")
    proxy.will(*[Refusal("down")] * 5)

    message = failure(one_node(Agent(model="bedrock:m", base_url="http://models.test"), folder=tmp_path))

    if 'pip install ".[bedrock]"' not in message:
        [request] = proxy.requests
        assert "Credential=ID/" in request.key and "/eu-west-1/" in request.key


@pytest.mark.parametrize("prefix", PROVIDERS)
def test_the_table_agrees_with_pydantic_ai_and_the_price_list(prefix, server):
    from genai_prices.data_snapshot import get_snapshot

    provider = PROVIDERS[prefix]
    try:
        theirs = infer_provider_class(provider.kind)
    except ImportError:
        assert provider.extra
        return
    only_borrows_the_protocol = provider.kind == "openai-chat" != prefix
    if "/" in prefix or only_borrows_the_protocol or not theirs.credential_env_vars:
        return
    assert set(provider.key_variables) == set(theirs.credential_env_vars)
    address = theirs(api_key=KEY).base_url
    assert provider.id == "openai" or provider.serves(address)
    priced = [each.id for each in get_snapshot().providers if re.match(each.api_pattern, address)]
    assert provider.id in priced or not priced


def test_a_prefix_that_only_pydantic_ai_knows_works(server, monkeypatch):
    monkeypatch.setattr(providers, "PROVIDERS", {"openai": PROVIDERS["openai"]})
    monkeypatch.setenv("TOGETHER_API_KEY", KEY)
    server.will("Hi")

    assert one_node(Agent(model="together:m", base_url=server.url)).invoke().state["reply"] == "Hi"
    assert server.requests[0].key == KEY


def test_a_provider_that_signs_in_says_how(monkeypatch, tmp_path, proxy):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    runner = one_node(Agent(model="openai-codex:gpt-5.4"))

    assert "codex login" in failure(runner)
    assert not outcomes(runner)


def test_faults_and_keys_are_found_without_an_sdk():
    script = """
import json, pathlib, sys
from studio import Agent
from studio.agents.remote.keys import key_status
from studio.agents.remote.providers import model_fault

faults = [model_fault(model) for model in ("groq:m", "scripted", "opnrouter:m", "gpt-4o", "voyageai:m")]
status = key_status(Agent(model="deepseek:m"), pathlib.Path())
print(json.dumps([faults, str(status), list({"pydantic_ai", "openai"} & set(sys.modules))]))
"""
    (fine, scripted, typo, bare, no_chat), status, loaded = json.loads(printed_by(script))

    assert (fine, scripted, loaded) == (None, None, [])
    assert 'Did you mean "openrouter"' in typo and "PROVIDER:NAME" in bare and "write text" in no_chat
    assert "Set DEEPSEEK_API_KEY" in status


def test_openais_key_is_no_key_for_another_prefix(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    azure = Agent(model="azure:m", base_url="https://shop.openai.azure.com")

    assert key_status(Agent(model="openrouter:a/b"), tmp_path).state == "missing"
    assert key_status(azure, tmp_path).state == "missing"


def test_a_known_host_gets_its_own_key_or_else_the_one_of_the_prefix(proxy, monkeypatch):
    proxy.will("Hi", "Hi", "Hi")
    runner = one_node(Agent(model="openai:openai/gpt-4o", base_url="http://openrouter.ai/api/v1"))
    monkeypatch.setenv("OPENAI_API_KEY", OTHER_KEY)

    runner.invoke()
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    runner.invoke()
    one_node(Agent(model="openai:a/b", base_url="http://openrouter.ai.example.test/v1")).invoke()

    assert [request.key for request in proxy.requests] == [OTHER_KEY, KEY, OTHER_KEY]


@pytest.mark.parametrize(
    ("address", "model", "ledger"),
    [
        ("http://openrouter.ai/api/v1", "gpt-4o", "openrouter"),  # a name that its own class refuses
        ("http://api.groq.com/openai/v1", "llama-3.3-70b-versatile", "groq"),
        ("http://api.mistral.ai/v1", "mistral-large-latest", "mistral"),
        ("http://api.x.ai/v1", "grok-4", "x-ai"),
        ("http://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.5-flash", "google"),
        ("http://api.cloudflare.com/client/v4/accounts/1/ai/v1", "@cf/a/new-model", "cloudflare"),
        ("http://models.test:11434/v1", "llama3.2", "ollama"),
    ],
)
def test_a_known_host_is_asked_at_the_address_given_whatever_is_installed(proxy, address, model, ledger):
    proxy.will("Hi")
    runner = one_node(Agent(model=f"openai:{model}", base_url=address, tools=[add]))

    assert runner.invoke().state["reply"] == "Hi"
    assert proxy.requests[0].path == f"{address}/chat/completions"
    assert [row["provider"] for row in runner.cost_report().rows] == [ledger]


def test_a_missing_sdk_is_named_before_anything_is_sent(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.providers.groq", None)

    assert 'pip install ".[groq]"' in failure(one_node(Agent(model="groq:m", base_url=server.url)))


@pytest.mark.parametrize("prefix", ["openrouter", "openai"])
def test_openrouter_gets_its_reasoning_details_back(proxy, prefix):
    signed = {"type": "reasoning.encrypted", "data": "c2lnbmVk", "id": "r", "format": "google-gemini-v1"}
    proxy.will(Turn(deltas=[{"reasoning_details": [signed]}], calls=[("add", {"a": 1, "b": 2})]), "Three.")
    settings = {"openrouter_provider": {"sort": "price"}}
    model, address = f"{prefix}:google/gemini-3-pro", "http://openrouter.ai/api/v1"

    one_node(Agent(model=model, base_url=address, tools=[add], settings=settings)).invoke()

    body = proxy.requests[1].body
    assert signed.items() <= body["messages"][1]["reasoning_details"][0].items()
    assert body["provider"] == {"sort": "price"}


@pytest.mark.parametrize("prefix", ["deepseek", "openai"])
def test_deepseek_gets_only_what_it_takes(proxy, prefix):
    thinks = Turn(deltas=[{"reasoning_content": "Add them."}], calls=[("add", {"a": 1, "b": 2})])
    proxy.will('{"done": true}', thinks, "Three.")
    agent = {"model": f"{prefix}:deepseek-v4-pro", "base_url": "http://api.deepseek.com/v1"}

    one_node(Agent(**agent, settings={"max_tokens": 99}), schema=VERDICT).invoke()
    one_node(Agent(**agent, tools=[add])).invoke()

    structured, _, second_round = (request.body for request in proxy.requests)
    assert structured["response_format"] == {"type": "json_object"} and "done" in str(structured["messages"])
    assert structured["max_tokens"] == 99 and "max_completion_tokens" not in structured
    assert second_round["messages"][1]["reasoning_content"] == "Add them."


@pytest.mark.parametrize(
    ("prefix", "given", "asked"),
    [
        ("azure", "", "/openai/v1/chat/completions"),
        ("azure", "/?api-version=7", "/openai/deployments/gpt-4o/chat/completions?api-version=7"),
        ("azure-responses", "?api-version=7", "/openai/responses?api-version=7"),
        ("openai", "/openai/v1/", "/openai/v1/chat/completions"),
        ("openai", "/openai/v1?api-version=preview", "/openai/v1/chat/completions?api-version=preview"),
        (
            "openai",
            "/openai/deployments/d?api-version=7",
            "/openai/deployments/d/chat/completions?api-version=7",
        ),
        ("openai", *["/openai/deployments/d/chat/completions?api-version=7"] * 2),
        ("openai", "/models?api-version=7", "/models/chat/completions?api-version=7"),
        ("openai-responses", *["/openai/responses?api-version=7"] * 2),
    ],
)
def test_azure_takes_each_form_of_its_address(proxy, monkeypatch, prefix, given, asked):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    proxy.will("Hi")
    resource = "http://shop.openai.azure.com"
    runner = one_node(Agent(model=f"{prefix}:gpt-4o", base_url=resource + given))

    runner.invoke()

    assert (proxy.requests[0].url, proxy.requests[0].key) == (resource + asked, KEY)
    [row] = runner.cost_report().rows
    assert row["provider"] == "azure" and row["cost"] > 0


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "ollama"])
def test_an_address_may_have_a_query(server, provider):
    server.will("Hi")
    agent = server.agent(provider)

    one_node(server.agent(provider, base_url=f"{agent.base_url}?api-version=7")).invoke()

    assert "api-version=7" in urlsplit(server.requests[0].url).query.split("&")


def test_tools_with_a_gpt_that_reasons_work_at_openai_and_name_the_remedy_elsewhere(proxy):
    proxy.will("Hi", "Hi")

    def asking(host, **settings):
        return one_node(Agent(model="openai:gpt-5.6", base_url=f"http://{host}/v1", tools=[add], **settings))

    refused = asking("models.test")
    assert '"openai-responses:gpt-5.6"' in failure(refused)
    assert not proxy.requests and not outcomes(refused)
    asking("api.openai.com").invoke()
    asking("models.test", settings={"thinking": False}).invoke()
    assert [urlsplit(request.url).path for request in proxy.requests] == [
        "/v1/responses",
        "/v1/chat/completions",
    ]
