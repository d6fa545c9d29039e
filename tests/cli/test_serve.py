"""What `studio serve` refuses before it listens."""

import logging
import socket

import pytest

from studio.web import server


@pytest.fixture(autouse=True)
def own_log(monkeypatch):
    """The command sets up the log of its process, which here is pytest's."""
    monkeypatch.setattr(logging.getLogger("studio"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("studio"), "propagate", True)


@pytest.fixture
def served(monkeypatch):
    folders = []
    for name in ("serve", "serve_unattended"):
        monkeypatch.setattr(server, name, lambda folder, name=name, **_: folders.append((name, str(folder))))
    return folders


@pytest.mark.parametrize("name", ["missing", "chain.graph.yaml", ""])
def test_it_serves_only_a_folder_that_exists(studio, served, folder, name):
    outcome = studio("serve", name)

    assert (outcome.code, served, (folder / "missing").exists()) == (2, [], False)
    assert "There is no folder" in outcome.err


def test_it_does_not_move_on_from_a_taken_port(studio, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        outcome = studio("serve")

    assert (outcome.code, f"Port {port} is taken" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("", "needs https://"),
        ("studio.example.com", "needs https://"),
        ("ftp://example.com", "needs https://"),
        ("https://example.com/studio", "cannot have a path"),
        ("https://example.com/?token=hunter2", "a query"),
        ("https://me:hunter2@example.com", "a user"),
        ("https://example.com:99999", "not valid"),
        ("https://[::1", "not valid"),
        ("http://0.0.0.0:8640", "a browser can open"),
        ("https://*.example.com", "a browser can open"),
        ("https://bücher.example", "xn--"),
    ],
)
def test_a_public_url_that_cannot_work_is_refused(studio, url, why):
    outcome = studio("serve", "--port", 0, "--public-url", url)

    assert (outcome.code, why in outcome.err, "hunter2" in outcome.err) == (2, True, False)


def test_concurrency_is_refused_where_it_would_do_nothing(studio, served):
    outcome = studio("serve", "--temporal", "127.0.0.1:7233", "--concurrency", 4)

    assert (outcome.code, served, "`studio worker`" in outcome.err) == (2, [], True)


def test_a_project_called_serve_is_never_passed_over_in_silence(studio, served, folder):
    (folder / "serve").mkdir()
    assert (studio("serve").code, served.pop()) == (0, ("serve_unattended", "."))

    (folder / "serve" / ".studio").mkdir()
    outcome = studio("serve")
    assert (outcome.code, served, "`studio edit serve`" in outcome.err) == (2, [], True)

    for line in ("edit serve", "serve serve", "serve ."):
        assert studio(*line.split()).code == 0
    assert served == [("serve", "serve"), ("serve_unattended", "serve"), ("serve_unattended", ".")]
