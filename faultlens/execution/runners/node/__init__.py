"""Jest, Vitest, Mocha and node:test, observed by the scripts in `collector`."""
