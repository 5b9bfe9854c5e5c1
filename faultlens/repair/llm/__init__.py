"""Asks a language model. It may propose; only a run of the code decides."""
