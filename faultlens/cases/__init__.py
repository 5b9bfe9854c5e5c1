"""A case: one cause of failure at one commit, and all that was found out about it."""
