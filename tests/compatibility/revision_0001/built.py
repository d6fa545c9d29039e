from pathlib import Path

from studio import load

graph = load(Path(__file__).with_name("job.graph.yaml"))
