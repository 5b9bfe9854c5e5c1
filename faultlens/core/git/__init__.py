"""Reading a git repository without ever writing to it."""
