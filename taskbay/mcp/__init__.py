"""The MCP server at /mcp. Its tools call what the API and the agents' webhook call."""
