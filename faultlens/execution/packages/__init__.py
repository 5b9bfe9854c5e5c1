"""Installs other versions of packages, apart from the user's, and shows them to a run."""
