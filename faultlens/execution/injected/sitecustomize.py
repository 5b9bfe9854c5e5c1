"""Python imports this at start-up. It is how unittest and a test's subprocesses are observed."""

import importlib
import os
import sys
from pathlib import Path


def _run_the_one_we_hide() -> None:
    here = str(Path(__file__).parent)
    ours, path = sys.modules.pop("sitecustomize"), sys.path[:]
    sys.path[:] = [entry for entry in path if entry != here]
    try:
        importlib.import_module("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours
    finally:
        sys.path[:0] = [here]


if "FAULTLENS_PROVOKE" in os.environ and sys.version_info[:2] >= (3, 7):
    importlib.import_module("faultlens_collector.provoking").start()
if "FAULTLENS_PLAN" in os.environ and sys.version_info[:2] >= (3, 7):
    importlib.import_module("faultlens_collector.startup").begin()
    importlib.import_module("faultlens_collector.unittest_hook").install()
elif "FAULTLENS_LINES" in os.environ and sys.version_info[:2] >= (3, 7):
    importlib.import_module("faultlens_collector.children").record(os.environ["FAULTLENS_LINES"])
_run_the_one_we_hide()
if "FAULTLENS_FORK_SERVER" in os.environ:
    importlib.import_module("faultlens_collector.fork_server").serve()
