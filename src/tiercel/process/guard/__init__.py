"""The Linux guard, which stops and logs the effects of a command, through Landlock and seccomp."""
