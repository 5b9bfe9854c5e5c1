"""Provocations for Node, Go and the JVM, which are set up before the test command starts."""

import dataclasses
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from faultlens.execution.flakes.provocation import Trial
from faultlens.execution.sandboxes.job import Job

_FILES = ("provoke.sh", "provoke.cjs", "seeded.go", "Seeded.java")
_WORDS = ("random", "shuffle", "load", "race")
# By the first word of a run's runtime.
_HEEDED = {"Node": _WORDS[:3], "Java": _WORDS[:3], "Go": _WORDS}
# Calls whose values `random` decides.
DRAWS = re.compile(
    r"\bMath\.random\(|\brand\.(?!New\b|Seed\b|Read\b)[A-Z]\w*[(\[]|\bThreadLocalRandom\.current\("
    r"|(?i:\w*(?:random|rng|rnd|rand))(?:\(\))?\.(?:next[A-Z]\w*|ints|doubles)\(|Collections\.shuffle\("
)


def heeded(runtime: str | None) -> tuple[str, ...]:
    return _HEEDED.get((runtime or "").partition(" ")[0], ())


def prologue(folder: Path, words: Mapping[str, str]) -> str:
    """Shell that provokes all that follows it. It works in `folder`, and keeps what it builds."""
    if not (own := {word: words[word] or "1" for word in _WORDS if word in words}):
        return ""
    for name in _FILES:
        # The tested code can write here, so a link that it left must not be followed.
        (folder / name).unlink(missing_ok=True)
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    variables = (f"FAULTLENS_{word.upper()}={shlex.quote(value)}" for word, value in own.items())
    script = shlex.quote(str(folder / "provoke.sh"))
    return (
        f'export {" ".join(variables)}; set -- {shlex.quote(str(folder))} "$@"; . {script}; shift\n'
    )


def provoked(job: Job, exchange: Path) -> Job:
    if not (words := Trial.in_effect(job.env).words):
        return job
    folder = exchange / "provoking"
    if folder.is_symlink():
        folder.unlink()
    folder.mkdir(exist_ok=True)
    # The job may run as another user.
    folder.chmod(0o777)
    return dataclasses.replace(job, command=prologue(folder, words) + job.command)
