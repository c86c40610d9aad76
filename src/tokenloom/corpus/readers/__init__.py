"""One reader for each kind of file. `corpus.documents` chooses among them."""
