"""A provocation for a command that a user runs in their own shell."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from faultlens.core.errors import FaultlensError
from faultlens.execution.flakes.provocation import PROVOKE, Trial
from faultlens.execution.flakes.toolchains import prologue

_INJECTED = Path(__file__).parents[1] / "injected"
# The variables by which the prologue knows a toolchain.
_TOOLCHAINS = {"go": "GOFLAGS", "gotestsum": "GOFLAGS", "mvn": "MAVEN_OPTS", "mvnw": "MAVEN_OPTS"}
_TOOLCHAINS |= {"gradle": "GRADLE_OPTS", "gradlew": "GRADLE_OPTS"}
_SECONDS, _LINE = r"\d+(\.\d+)?", r".+:\d+"
# Each word that a command may have, with what its value looks like and an example.
WORDS = {
    "random": (r"\d{1,9}", "17"),
    "urandom": (r"\d{1,9}", "17"),
    "shuffle": (r"-?\d+", "1234"),
    "order": ("given", "given"),
    "listing": (r"sorted|reversed|\d+", "reversed"),
    "cross": (rf"(second|minute|midnight|month|year),\d+,{_SECONDS}", "midnight,2,0"),
    "stall": (rf"\d+,{_SECONDS}", "2,0.05"),
    "clock": ("still|ticking", "still"),
    "delay": (rf"{_SECONDS},\d+w?,{_LINE}", "0.05,1,shop/cart.py:41"),
    "late": (rf"{_SECONDS},{_LINE}", "0.05,shop/cart.py:41"),
    "port": (r"[1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]", "8080"),
    "load": (r"[1-8]", "4"),
    "race": ("", ""),
    "again": ("process|files", "files"),
}


def run_provoked(provocation: str, project: Path, command: Sequence[str]) -> int:
    """Returns the command's status, or the negative number of the signal that ended it."""
    env = _environment(provocation, project)
    programs = re.findall(r"\w+", " ".join(command))
    env = {_TOOLCHAINS[program]: "" for program in programs if program in _TOOLCHAINS} | env
    with tempfile.TemporaryDirectory() as folder:
        script = prologue(Path(folder), Trial.in_effect(env).words) + 'exec "$@"'
        return subprocess.run(["/bin/sh", "-c", script, "faultlens", *command], env=env).returncode


def _environment(provocation: str, project: Path) -> dict[str, str]:
    try:
        words = [word.partition("=") for word in shlex.split(provocation)]
    except ValueError as error:
        raise FaultlensError(f"the provocation cannot be read: {error}") from None
    for name, _, value in words or [("", "", "")]:
        if name not in WORDS:
            raise FaultlensError(f"{name!r} is no provocation; there are {', '.join(WORDS)}")
        form, example = WORDS[name]
        if not re.fullmatch(form, value, re.ASCII):
            raise FaultlensError(f"{value!r} is no value for {name}, as in {name}={example}")

    def with_ours(name: str, ours: str, separator: str) -> str:
        return separator.join(filter(None, [ours, os.environ.get(name)]))

    return {
        **os.environ,
        PROVOKE: provocation,
        "FAULTLENS_PROJECT": str(project),
        "PYTHONPATH": with_ours("PYTHONPATH", str(_INJECTED), os.pathsep),
        "PYTEST_PLUGINS": with_ours("PYTEST_PLUGINS", "faultlens_collector.pytest_plugin", ","),
    }
