"""Documents in files: reading them, and packing them into training shards."""
