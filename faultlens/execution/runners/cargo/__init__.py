"""`cargo test`, followed through the JSON events of Cargo and of the test harness."""
