"""What a run asked the system for, and whether it was there."""

import dataclasses
import json
import os
import stat
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.execution.sandboxes.job import Launch
from faultlens.execution.variables import LIBRARIES

_RECORDER = Path(__file__).with_name("recorder.py")


@dataclass
class Accesses:
    # By action, the subjects that were there, and those that were not. "read", "list", "look",
    # "run", "make" and "socket" have paths, "connect" has "HOST PORT", and "lookup" has DNS names.
    found: dict[str, set[str]] = field(default_factory=dict)
    missing: dict[str, set[str]] = field(default_factory=dict)

    @property
    def were_recorded(self) -> bool:
        """Whether the run was recorded.

        It is not in a container, off Linux, or where the kernel refuses.
        """
        return "started" in self.missing

    @property
    def opened(self) -> set[str]:
        # Where Python has bytecode, it only looks at the source.
        return self.got("read", "run") | {path for path in self.got("look") if path.endswith(".py")}

    def got(self, *actions: str) -> set[str]:
        return {subject for action in actions for subject in self.found.get(action, ())}

    def lacked(self, *actions: str) -> set[str]:
        return {subject for action in actions for subject in self.missing.get(action, ())}

    def read_log(self, log: Path) -> None:
        """Adds a job's log to those of the same run, and removes it."""
        for line in log.read_text().split("\n")[:-1] if log.exists() else ():
            action, subject, is_found = json.loads(line)
            (self.found if is_found else self.missing).setdefault(action, set()).add(subject)
        log.unlink(missing_ok=True)


def recorded(launch: Launch, log: Path, closed: Iterable[Path]) -> Launch:
    """The launch under the recorder, where that can see its processes."""
    if sys.platform != "linux" or launch.detached or launch.identity:
        return launch
    # The recorder forbids gaining rights, which a setuid bubblewrap depends on.
    if Path(launch.argv[0]).stat().st_mode & stat.S_ISUID:
        return launch
    recorder = [sys.executable, "-IS", str(_RECORDER), str(log), json.dumps(list(map(str, closed)))]
    env = {"FAULTLENS_ENV": json.dumps(dict(launch.env))}
    env |= {name: os.environ[name] for name in os.environ.keys() & {LIBRARIES}}
    return dataclasses.replace(launch, argv=[*recorder, *launch.argv], env=env)
