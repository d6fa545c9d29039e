import os
import time
from pathlib import Path


def add(total, more):
    return total + more


def work(state):
    """Misbehaves only while the older release runs it."""
    if state.mode == "fail" and "OLDER_RELEASE" in os.environ:
        raise ValueError("not yet")
    if state.mode == "wait" and "OLDER_RELEASE" in os.environ:
        Path("waiting").touch()
        while not Path("go").exists():
            time.sleep(0.02)
    return {"total": 1}
