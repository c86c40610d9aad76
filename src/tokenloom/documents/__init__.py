"""From paths and URLs to documents, in two steps.

`listing` turns what a user names into sources: picklable plans, one for each file. `reader` turns
one source into documents, with the module for its format, in any thread or process.
"""
