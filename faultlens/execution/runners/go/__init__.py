"""`go test`, followed through its own JSON events."""
