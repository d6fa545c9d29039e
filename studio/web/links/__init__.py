"""The link that opens one pause, with no token."""
