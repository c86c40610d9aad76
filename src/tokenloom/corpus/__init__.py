"""Jobs on a whole corpus: counting, comparing, and packing into training shards."""
