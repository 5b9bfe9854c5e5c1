"""What every other package builds on: git, source code, stack traces and settings."""
