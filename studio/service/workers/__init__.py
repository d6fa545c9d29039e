"""The processes in which the server runs threads."""
