"""The results file, and the Markdown tables that are made from it."""

import fcntl
from collections import Counter, defaultdict
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from .definitions import Build

GRADES = ("right", "silent", "false")


class Result(BaseModel):
    """The score of one build."""

    grade: str
    reason: str
    seconds: float
    faultlens: str


RESULTS = TypeAdapter(dict[str, Result])


def read_results(path: Path) -> dict[str, Result]:
    return RESULTS.validate_json(path.read_bytes()) if path.exists() else {}


def record(path: Path, name: str, result: Result) -> None:
    """Adds one result to the file, which other jobs and runs may be adding to."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft = path.with_suffix(".draft")
        draft.write_bytes(RESULTS.dump_json(read_results(path) | {name: result}, indent=1))
        draft.replace(path)


def markdown(builds: list[Build], results: dict[str, Result]) -> str:
    done = [build for build in builds if build.name in results]
    lines = [*_table("kind", done, results), "", *_table("language", done, results), ""]
    for grade in ("false", "broken", "silent"):
        lines += [
            f"- **{grade}** `{build.name}`: {' '.join(results[build.name].reason.split())}"
            for build in done
            if results[build.name].grade == grade
        ]
    if len(done) < len(builds):
        lines += ["", f"Not run: {len(builds) - len(done)} of {len(builds)} builds."]
    return "\n".join(lines)


def _table(field: str, builds: list[Build], results: dict[str, Result]) -> list[str]:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for build in builds:
        rows[getattr(build, field).replace("_", " ")][results[build.name].grade] += 1
    lines = [f"| {field.title()} | Builds | Right | Silent | False |", "|---|--:|--:|--:|--:|"]
    for label, counts in [*sorted(rows.items()), ("**All**", sum(rows.values(), Counter[str]()))]:
        cells = [label, counts.total(), *(counts[grade] for grade in GRADES)]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return lines
