"""Runs the jobs that run code on Celery workers. Only `launcher` and `worker` need the extra."""
