"""What a commit holds and how it came about, kept for searching. It can all be made again."""
