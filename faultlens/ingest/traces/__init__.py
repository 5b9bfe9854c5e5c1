"""Joins tests, spans, logs and errors, and explains a failure by its trace."""
