"""Dagster assets, checks and resources. Internal."""
