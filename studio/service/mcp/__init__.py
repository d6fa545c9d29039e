"""A project's graphs as the tools of an MCP server."""
