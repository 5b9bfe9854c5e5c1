"""What source files hold: symbols, and whether a file is a test."""
