"""Immutable Parquet batches, and the DuckDB warehouse that is built from them."""
