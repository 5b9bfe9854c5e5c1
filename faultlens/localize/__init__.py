"""Grouping failures into cases, and ranking the lines and commits behind each."""
