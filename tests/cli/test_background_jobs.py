"""A shell's background job ignores Ctrl-C, so an event loop in it has no handler for SIGTERM to borrow."""

import subprocess
import sys

import pytest

from tests.cli.commands import posix

JOB = """
import asyncio, signal, sys
from studio.cli.signals import interruptible

async def step(signals):
    for _ in range(signals):
        signal.raise_signal(signal.SIGTERM)
    print("the step ended")

async def run():
    task = asyncio.create_task(step(int(sys.argv[1])))
    try:
        await asyncio.Event().wait()
    finally:
        print("cleaned up")

signal.signal(signal.SIGINT, getattr(signal, sys.argv[2]))
try:
    with interruptible():
        asyncio.run(run())
except KeyboardInterrupt:
    print("interrupted")
"""


def job(signals, on_ctrl_c):
    command = [sys.executable, "-c", JOB, str(signals), on_ctrl_c]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)


@posix
@pytest.mark.parametrize("on_ctrl_c", ["SIG_IGN", "default_int_handler"])
def test_sigterm_lands_between_the_steps_of_tasks_and_leaves_no_traceback(on_ctrl_c):
    done = job(1, on_ctrl_c)

    assert (done.stdout.splitlines(), done.stderr) == (["the step ended", "cleaned up", "interrupted"], "")


@posix
@pytest.mark.parametrize("on_ctrl_c", ["SIG_IGN", "default_int_handler"])
def test_a_second_sigterm_ends_a_step_that_holds_the_loop(on_ctrl_c):
    assert job(2, on_ctrl_c).stdout.splitlines() == ["cleaned up", "interrupted"]
