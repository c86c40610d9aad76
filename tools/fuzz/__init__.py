"""Coverage-guided fuzzers for the kernel and for each parser. See `python -m tools.fuzz --help`."""
