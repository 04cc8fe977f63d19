"""Starting out: what kind of project this is, its first config, and what the machine still lacks."""
