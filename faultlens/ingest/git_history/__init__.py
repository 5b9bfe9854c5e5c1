"""What came before: a repository's commits, and the outcomes of earlier runs."""
