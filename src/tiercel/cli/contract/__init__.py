"""The ready-made checks of a command-line program."""
