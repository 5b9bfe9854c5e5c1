"""Stack traces: one model for every language, their parsers, and error signatures."""
