"""An agent's tools, which are Python functions or those of MCP servers, and the calls of them."""
