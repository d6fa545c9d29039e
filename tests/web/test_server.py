"""Starting the server: what it prints, where it listens, and what it says when it cannot."""

import io
import os
import re
import socket
from contextlib import closing

import psutil
import pytest

from studio.errors import InputError
from studio.service.studio import Studio
from studio.web.server import serve
from tests.live_server import Server


def test_it_listens_on_loopback_under_a_random_token_and_ends_quietly(tmp_path):
    with Server(tmp_path / "new folder", env={"STUDIO_TOKEN": ""}) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        assert re.search(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}\n", server.log)

        server.process.terminate()
        server.process.wait(60)
        assert "Traceback" not in server.log


def test_a_taken_port_gets_a_plain_message(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(InputError, match=r"is taken.*--port"),
    ):
        serve(tmp_path, port=taken.getsockname()[1], open_browser=False)


def test_an_empty_host_is_not_taken_for_every_interface(tmp_path):
    with pytest.raises(InputError, match="--host is empty"):
        serve(tmp_path, host="", port=0, open_browser=False)


def test_a_folder_that_cannot_be_written_gets_a_plain_message(tmp_path):
    (tmp_path / ".studio").touch()  # In the way for every user, where permissions do not stop root.
    with pytest.raises(InputError, match="Cannot write in"):
        serve(tmp_path, port=0, open_browser=False)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="needs permissions that hold")
def test_a_read_only_folder_gets_a_plain_message(tmp_path):
    tmp_path.chmod(0o555)
    with pytest.raises(InputError, match=r"Cannot write in.*Permission denied"):
        serve(tmp_path, port=0, open_browser=False)


def test_a_file_given_as_the_folder_gets_a_plain_message(tmp_path):
    (tmp_path / "a.graph.yaml").touch()
    with pytest.raises(InputError, match="is a file"):
        serve(tmp_path / "a.graph.yaml", port=0, open_browser=False)


def test_an_unattended_server_needs_to_write_only_in_its_own_folder(tmp_path, monkeypatch):
    def refusing(dir):  # in place of permissions, which do not stop root
        if dir.name != ".studio":
            raise PermissionError(13, "Permission denied")
        return io.BytesIO()

    monkeypatch.setattr("tempfile.TemporaryFile", refusing)

    with pytest.raises(InputError, match="Cannot write in"):
        Studio(tmp_path)
    studio = Studio(tmp_path, unattended=True)
    with closing(studio.database), pytest.raises(InputError, match="changes no graph"):
        studio.project.create("New")
