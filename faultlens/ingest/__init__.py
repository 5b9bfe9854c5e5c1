"""From files as tools wrote them to batches of rows."""
