"""The Python collector's modules, which are no part of any package."""

import importlib
import sys
from pathlib import Path

import faultlens.execution


def collector_module(name):
    sys.path.insert(0, str(Path(faultlens.execution.__file__).with_name("injected")))
    try:
        return importlib.import_module(f"faultlens_collector.{name}")
    finally:
        del sys.path[0]
