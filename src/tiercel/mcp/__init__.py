"""The server that gives coding agents Tiercel's tools. Only `server` imports the MCP SDK."""
