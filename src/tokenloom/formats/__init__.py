"""Readers and writers: files to a `Spec`, and back."""
