"""The editor's pages and the HTTP API."""
