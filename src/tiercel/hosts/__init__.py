"""Where commands run: on this machine, or on another through the system's OpenSSH."""
