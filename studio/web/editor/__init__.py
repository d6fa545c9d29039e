"""The editor page: the canvas, and the panels around it."""
