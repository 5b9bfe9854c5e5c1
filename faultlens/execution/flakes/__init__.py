"""Runs a flaky test many times, and with one source of chance under control."""
