"""A parser's process: what its end gives, and when it ends."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from studio.documents import isolation, limits
from studio.documents.errors import DamagedFile, ReaderCrashed
from studio.documents.isolation import MAX_CHILDREN, isolated
from studio.documents.text import pages_of
from studio.errors import FileTooLarge, InputError
from studio.service.workers.processes import has_ended
from tests.live_server import until
from tests.reading import jobs
from tests.reading.samples import given, swollen_pdf

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def at_work(folder):
    return [int(file.name) for file in folder.iterdir() if file.name.isdigit()]


def test_one_warm_child_serves_call_after_call_and_is_let_go_when_idle(monkeypatch):
    child = isolated(os.getpid)
    assert isolated(jobs.talk, b"x" * 5_000_000) == b"x" * 5_000_000
    with pytest.raises(InputError, match=r"^Row 3 is wrong\.$"):
        isolated(jobs.refuse)
    assert isolated(os.getpid) == child != os.getpid()

    monkeypatch.setattr(isolation, "IDLE_SECONDS", 0)
    until(lambda: not psutil.pid_exists(child))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ((jobs.crash,), ReaderCrashed, "a.pdf crashed the process that read it"),
        ((int, "x"), DamagedFile, r"a.pdf cannot be read, and may be damaged \(ValueError"),
        pytest.param((bytearray, 3 * 2**30), FileTooLarge, "a.pdf needs more than 1.5 GB", marks=linux),
    ],
)
def test_a_parser_that_goes_wrong_gives_an_error_and_the_next_call_works(call, error, message):
    with pytest.raises(error, match=message):
        isolated(*call, name="a.pdf")
    assert isolated(abs, -1) == 1


def test_a_parser_that_hangs_is_killed_at_the_limit(tmp_path, monkeypatch):
    with ThreadPoolExecutor() as threads:
        call = threads.submit(isolated, jobs.hang, tmp_path, name="a.pdf")
        (child,) = until(lambda: at_work(tmp_path))
        monkeypatch.setattr(limits, "MAX_SECONDS", 0.5)
        with pytest.raises(FileTooLarge, match=r"a.pdf takes more than 0.5 s"):
            call.result()
    assert not psutil.pid_exists(child)


def test_a_pdf_that_swells_is_refused_at_the_limit_on_memory(monkeypatch):
    swollen = given(swollen_pdf(500), "a.pdf")
    monkeypatch.setattr(limits, "MAX_MEMORY", 150 * 2**20)

    with pytest.raises(FileTooLarge, match=r"a.pdf needs more than 150 MB"):
        pages_of(*swollen)


def test_a_child_that_is_killed_fails_only_the_call_that_it_serves(tmp_path):
    with ThreadPoolExecutor() as threads:
        call = threads.submit(isolated, jobs.hang, tmp_path)
        psutil.Process(*until(lambda: at_work(tmp_path))).kill()
        assert isinstance(call.exception(), ReaderCrashed)

    psutil.Process(idle := isolated(os.getpid)).kill()
    until(lambda: has_ended(idle))
    assert isolated(os.getpid) != idle


def test_many_threads_share_a_few_children(tmp_path):
    with ThreadPoolExecutor(20) as threads:
        calls = [threads.submit(isolated, jobs.wait, tmp_path, tmp_path / "go") for _ in range(20)]
        until(lambda: len(at_work(tmp_path)) >= MAX_CHILDREN)
        (tmp_path / "go").touch()
    assert len({call.result() for call in calls}) == MAX_CHILDREN


@linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_has_children_of_its_own():
    child = isolated(os.getpid)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(isolated, (os.getppid,)) == pool.apply(os.getpid)
    assert isolated(os.getpid) == child


@linux
def test_a_hanging_child_dies_with_a_script_that_is_killed_though_its_fork_lives(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, sys\n"
        "from studio.documents.isolation import isolated\n"
        "from tests.reading import jobs\n"
        "print('started', flush=True)\n"
        "isolated(abs, 1)\n"
        "isolated(jobs.hang, '.') if os.fork() else sys.stdin.read()\n"
    )
    with subprocess.Popen(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as script:
        (child,) = until(lambda: at_work(tmp_path))
        script.kill()
        until(lambda: has_ended(child))
        assert script.communicate()[0] == b"started\n"  # once, though it has no `__main__` guard
