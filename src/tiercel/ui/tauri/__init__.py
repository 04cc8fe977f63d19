"""What is particular to a Tauri app, on any back end: its IPC commands and its native dialogs."""
