"""The files of a project: its open graphs, its Python, the samples, and the watcher."""
