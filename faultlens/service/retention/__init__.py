"""Removes from the store what is older than its operator wants to keep."""
