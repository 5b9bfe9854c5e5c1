"""Everyday red builds with known truth, and the runner that scores Faultlens on them."""
