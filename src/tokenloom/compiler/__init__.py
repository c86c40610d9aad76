"""Turns a `Spec` into the tables that the kernel runs."""
