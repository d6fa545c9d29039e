import pytest

from studio.agents.remote.providers import PROVIDERS
from tests.agents.loopback import MODELS, Loopback


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch, tmp_path):
    """Neither the developer's keys nor their `.env` takes part in a test."""
    monkeypatch.chdir(tmp_path)
    for provider in PROVIDERS.values():
        for name in (*provider.key_variables, provider.address_variable):
            monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with Loopback() as loopback:
        yield loopback


@pytest.fixture(params=MODELS)
def provider(request):
    return request.param
