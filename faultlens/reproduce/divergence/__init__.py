"""Says why a test fails, by comparing its run with one that passes."""
