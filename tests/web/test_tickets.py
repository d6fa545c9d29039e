"""A restart lets back in the tabs that had the token, and nobody else."""

import shutil
import sys

import httpx
import pytest

from studio.web import tickets
from studio.web.tickets import Tickets
from tests.live_server import Server

TICKET = "/_studio/ticket"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project/.studio").mkdir(parents=True)
    return tmp_path / "project"


def test_a_ticket_holds_only_for_its_folder_and_port_and_not_for_ever(folder, monkeypatch):
    ticket = Tickets(folder, 1).current
    copy = shutil.copytree(folder, folder.with_name("copy"))

    assert Tickets(folder, 1).admits(ticket)
    assert not Tickets(folder, 2).admits(ticket)
    assert not Tickets(copy, 1).admits(ticket)
    assert ticket not in (folder / ".studio/tickets.json").read_text(encoding="utf-8")
    later = tickets.time() + 31 * 24 * 3600
    monkeypatch.setattr(tickets, "time", lambda: later)
    assert not Tickets(folder, 1).admits(ticket)


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
def test_a_file_that_others_could_have_written_or_that_is_damaged_admits_nobody(folder):
    file = folder / ".studio/tickets.json"
    for spoil in (lambda: file.chmod(0o666), lambda: file.write_text("[1", encoding="utf-8"), file.unlink):
        ticket = Tickets(folder, 1).current
        spoil()
        assert not Tickets(folder, 1).admits(ticket)


def test_after_a_restart_the_ticket_gets_the_cookie_and_the_old_token_nothing(folder):
    with (
        Server(folder, env={"STUDIO_TOKEN": ""}) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as tab,
    ):
        assert tab.get(TICKET).status_code == 401
        token = server.log.split("?token=")[1].split()[0]
        tab.get(f"/?token={token}")
        ticket = {"Studio-Ticket": tab.get(TICKET).text}
        server.restart()

        assert tab.get(f"/?token={token}").status_code == 401
        assert tab.get("/api/graphs", headers=ticket).status_code == 401
        assert tab.post(TICKET).status_code == 401
        assert tab.post(TICKET, headers={"Studio-Ticket": "wrong"}).status_code == 401
        assert tab.post(TICKET, headers=ticket | {"Origin": "http://elsewhere.invalid"}).status_code == 403
        assert tab.post(TICKET, headers=ticket).status_code == 204
        assert tab.get("/api/graphs").status_code == 200


def test_a_chosen_token_has_no_tickets_so_changing_it_shuts_every_tab_out(folder):
    with Server(folder) as server:
        ticket = {"Studio-Ticket": Tickets(server.folder, server.port).current}
        assert httpx.post(server.url + TICKET, headers=ticket, trust_env=False, timeout=60).status_code == 401


def test_a_ticket_never_turns_a_named_token_into_the_servers(folder):
    with (
        Server(folder, env={"STUDIO_TOKEN": ""}) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as tab,
    ):
        tab.get(f"/?token={server.log.split('?token=')[1].split()[0]}")
        left_over = {"Studio-Ticket": tab.get(TICKET).text}
        tab.get(f"/?token={(secret := server.add_token('ada', 'edit'))}")

        assert tab.get(TICKET).text == ""
        tab.post(TICKET, headers=left_over)
        server.revoke_token("ada")
        assert tab.post(TICKET, headers=left_over).status_code == 401
        assert list(tab.cookies.values()) == [secret]
