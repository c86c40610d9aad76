"""From paths and URLs to documents. `documents` chooses among the readers of each format."""
