"""A project folder at work: open documents, the watcher, workers and the event feed."""
