"""Proposes patches. Nothing here decides whether one is right."""
