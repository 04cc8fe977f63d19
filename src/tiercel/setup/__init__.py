"""`tiercel init` and `tiercel doctor`: detects projects, proposes layers, and checks for missing tools."""
