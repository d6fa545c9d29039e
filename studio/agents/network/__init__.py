"""The connections, proxies and headers that model calls, MCP servers and `http` nodes share."""
