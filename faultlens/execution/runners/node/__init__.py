"""Jest, Vitest and node:test, observed by the scripts in `collector`."""
