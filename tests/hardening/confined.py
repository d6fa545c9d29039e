"""The real command and the real server, under limits that the system enforces."""

import ctypes
import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from tests.live_server import PATIENCE

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's limits on a process")
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE = 24, 1


def studio(folder, *arguments, under=None):
    """Run a command. `under` is called in its process first. Whatever happens, it shows no traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "studio", *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        timeout=3 * PATIENCE,
        preexec_fn=under,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def state_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["state"]


def limits(**most):
    def apply():
        for name, value in most.items():
            psutil.Process().rlimit(getattr(psutil, f"RLIMIT_{name}"), (value, value))

    return apply


@contextmanager
def limited(server, name, value):
    """The server and its workers have this limit for as long as the block lasts."""

    def apply(soft):
        processes = [psutil.Process(server.process.pid)]
        for process in processes:  # a parent before its children are listed, since it may start another
            with suppress(psutil.NoSuchProcess):
                process.rlimit(getattr(psutil, f"RLIMIT_{name}"), (soft, psutil.RLIM_INFINITY))
                processes += process.children()

    apply(value)
    try:
        yield
    finally:
        apply(psutil.RLIM_INFINITY)


def obeying_permissions():
    """Root gives up, for the program that it is about to start, its right to write anywhere."""
    if sys.platform == "linux" and os.geteuid() == 0:
        ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)


@contextmanager
def read_only(folder):
    if os.name != "posix":
        pytest.skip("a read-only folder on Windows can still be written in")
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        probe = subprocess.run(
            ["mkdir", folder / "probe"], preexec_fn=obeying_permissions, capture_output=True
        )
        if probe.returncode == 0:
            pytest.skip("this user can write anywhere, and cannot give that up")
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def client(server):
    return httpx.Client(base_url=server.url, headers=server.headers, trust_env=False, timeout=PATIENCE)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
