"""The files of a packed corpus: their layouts, and writing them so that a run can resume."""
