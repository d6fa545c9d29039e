"""The HTTP API. Its routes and shapes are public, and kept for good."""
