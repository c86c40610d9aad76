"""A regex engine: parses a split pattern, and compiles it to a DFA for the kernel to run."""
