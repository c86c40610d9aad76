"""Writes a `Spec` to disk, with the configs that other libraries expect beside it."""
