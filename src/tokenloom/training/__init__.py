"""Learning a vocabulary, and extending one."""
