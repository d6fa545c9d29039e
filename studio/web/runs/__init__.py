"""All threads: the list with its filters, and two runs side by side."""
