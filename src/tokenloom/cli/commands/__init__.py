"""One module for each command. Every module here must be one."""
