"""A script that runs an MCP server's command, and ends it once nothing can speak to it any more.

A server is to end when its input closes, as that does when our process is killed. Not all do, and a hung one
cannot. The script leads the server's process group. Windows needs none, since a job object does this there.
"""

import os
import select
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 3  # more than a living client allows before it sends SIGTERM
SCRIPT = __file__


def _end_with_input() -> None:
    watch = select.poll()
    watch.register(0, select.POLLHUP)
    watch.poll()
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def _run(command: list[str]) -> str | None:
    """How the command failed, if it did."""
    signal.signal(signal.SIGTERM, lambda *_: None)  # the server gets it too, and may take its time
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        return str(error)
    os.close(1)
    threading.Thread(target=_end_with_input, daemon=True).start()
    if (code := server.wait()) < 0:
        return f"It was ended by signal {-code}."
    return f"It exited with code {code}." if code else None


if __name__ == "__main__":
    sys.exit(_run(sys.argv[1:]))
