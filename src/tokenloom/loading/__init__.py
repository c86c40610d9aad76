"""From a source that a user names to a `Spec`: finds the files, and applies their configs."""
