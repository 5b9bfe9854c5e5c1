"""Reproduction plans: the language, its linter, and running one in the sandbox."""
