import os
import time
from pathlib import Path


def wait(state):
    gate = Path(state["gate"])
    while not (said := gate.exists() and gate.read_text(encoding="utf-8")):
        time.sleep(0.02)
    if said == "fail":
        raise ValueError("Told to fail")
    if said == "die":
        os._exit(1)
    return {"said": "half a pair: \ud800" if said == "odd" else said}
