"""The MCP server, through which a language model reads the memory and records its episodes."""
