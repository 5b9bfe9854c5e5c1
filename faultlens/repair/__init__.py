"""Proposing a patch, and proving it."""
