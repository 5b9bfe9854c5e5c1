"""Worked examples, which `faultlens demo NAME` builds and investigates. Internal.

Each is a folder: `project/` is its first commit, and `example.toml` tells the rest of its history.
"""

from pathlib import Path

ROOT = Path(__file__).parent
