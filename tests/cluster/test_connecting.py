"""The settings that lead to Temporal, and what is said when they do not."""

import asyncio
import socket
import ssl
import sys
from contextlib import asynccontextmanager, suppress

import hpack
import pytest
import trustme

from studio.cli.main import execute
from studio.service.cluster.client import Cluster
from studio.service.cluster.settings import TemporalError
from studio.store.database import Database
from tests.cluster.deployment import CHAIN, Deployment
from tests.servers import PASSWORD, free_port


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def of(*arguments, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"STUDIO_TEMPORAL_{name}", value)
        assert execute(["worker", *arguments]) == 2
        return capsys.readouterr().err

    return of


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"TLS": "maybe"}, "true or false"),
        ({"TLS_CA": "absent.pem"}, "path of a PEM file"),
        ({"TLS_CERT": __file__}, "go together"),
        ({"QUEUE": "a b"}, "letters, digits"),
    ],
)
def test_a_bad_setting_is_named(refusal, variables, said):
    assert said in refusal("--temporal", f"127.0.0.1:{free_port()}", **variables)


@pytest.mark.parametrize("address", ["127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:99999", ":1"])
def test_a_malformed_address_is_refused(refusal, address):
    assert "HOST:PORT" in refusal("--temporal", address)


def test_a_worker_says_what_it_lacks(refusal, monkeypatch):
    nowhere = ("--temporal", f"127.0.0.1:{free_port()}")
    assert "STUDIO_TEMPORAL" in refusal()
    assert "no folder" in refusal("absent", *nowhere)
    monkeypatch.setitem(sys.modules, "temporalio", None)
    assert ".[temporal]" in refusal(*nowhere)


def test_a_worker_that_cannot_reach_a_server_says_which(site):
    port = free_port()
    assert "Connection refused" in site.studio("worker", STUDIO_TEMPORAL=f"127.0.0.1:{port}").ends(2).log
    assert 'no namespace "absent"' in site.studio("worker", STUDIO_TEMPORAL_NAMESPACE="absent").ends(2).log
    said = site.studio("worker", STUDIO_DB=f"postgresql://studio:{PASSWORD}@127.0.0.1:{port}/x").ends(2).log
    assert "server is up" in said and PASSWORD not in said


def test_a_temporal_that_never_replies_is_given_up_on(monkeypatch):
    monkeypatch.setattr("studio.service.cluster.temporal.CALL_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        cluster = Cluster.configured(Database(":memory:"), f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(TemporalError, match="no reply"):
            asyncio.run(cluster.dispatch("t"))


def test_a_cluster_works_in_another_namespace_and_on_sqlite(temporal, tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_TEMPORAL_NAMESPACE", "other")
    with Deployment(tmp_path, str(tmp_path / "runs.db"), temporal.address) as site:
        site.workers(1)
        assert (
            site.studio("run", "chain.graph.yaml", "--thread", "t", "--json").ends(0).json["output"] == CHAIN
        )
        found = temporal.ask("workflow", "describe", "-n", "other", "-w", f"{site.cluster.task_queue}/t")
    assert found.returncode == 0


@asynccontextmanager
async def tls_in_front_of(temporal, authority, heard):
    """A proxy that admits only the authority's clients, since the development server speaks no TLS."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    authority.issue_cert("temporal.test").configure_cert(context)
    authority.configure_trust(context)

    async def copy(source, target, kept):
        with suppress(OSError, asyncio.CancelledError):
            while data := await source.read(65536):
                kept += data
                target.write(data)
        target.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(copy(reader, far_writer, heard), copy(far_reader, writer, bytearray()))

    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    try:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()


def first_headers(stream):
    """Of an HTTP/2 connection: after its preface, each frame has a length, a type and five more bytes."""
    at = 24
    while True:
        length, kind = int.from_bytes(stream[at : at + 3]), stream[at + 3]
        at += 9 + length
        if kind == 1:
            return dict(hpack.Decoder().decode(bytes(stream[at - length : at])))


def test_certificates_and_the_api_key_reach_the_server(temporal, tmp_path, monkeypatch):
    authority, heard = trustme.CA(), bytearray()
    ours = authority.issue_cert("worker.test")
    files = {"CA": authority.cert_pem, "CERT": ours.cert_chain_pems[0], "KEY": ours.private_key_pem}
    for name, pem in files.items():
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"STUDIO_TEMPORAL_TLS_{name}", str(tmp_path / name))
    monkeypatch.setenv("STUDIO_TEMPORAL_TLS_SERVER_NAME", "temporal.test")
    monkeypatch.setenv("STUDIO_TEMPORAL_API_KEY", "key-for-tests")

    async def hand_over():
        async with tls_in_front_of(temporal, authority, heard) as address:
            await Cluster.configured(Database(":memory:"), address).dispatch("t")
            trustme.CA().cert_pem.write_to_path(tmp_path / "CA")
            with pytest.raises(TemporalError, match="InvalidCertificate") as raised:
                await Cluster.configured(Database(":memory:"), address).dispatch("t")
            print(raised.value)
            assert "key-for-tests" not in str(raised.value)

    asyncio.run(hand_over())
    assert first_headers(heard)["authorization"] == "Bearer key-for-tests"
