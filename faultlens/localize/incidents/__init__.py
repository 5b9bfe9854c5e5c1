"""What telemetry says of a failure in production, before anything is replayed."""
