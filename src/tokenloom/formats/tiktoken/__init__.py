"""tiktoken's rank files, and the registry of the published ones."""
