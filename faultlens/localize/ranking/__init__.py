"""Ranks the lines of a commit by how likely each is to be a case's fault. It runs no code."""
