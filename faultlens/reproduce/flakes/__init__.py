"""Makes a flaky test fail on demand, and names the cause."""
