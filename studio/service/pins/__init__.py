"""Pinned outputs: what the editor gives its runs in the place of a node."""
