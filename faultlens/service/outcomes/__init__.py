"""What became of cases and their patches."""
