"""Finds what bears on a text or a failure: code, changes, reviews and earlier cases."""
