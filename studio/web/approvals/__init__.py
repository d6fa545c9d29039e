"""Pauses that wait for a person: the dialog that answers them, and the inbox that lists them."""
