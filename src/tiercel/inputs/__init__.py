"""What a command rests on without naming it: scripts, imports, lock files, programs and packages."""
