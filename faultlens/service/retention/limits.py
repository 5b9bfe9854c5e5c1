"""What retention is asked to do, and what it reports."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.core.settings.retention import Retention

DAY_S = 86_400
# Work that is not finished gets this much longer. What has not moved by then was given up.
GRACE_S = 30 * DAY_S


@dataclass(frozen=True)
class Cutoffs:
    """Seconds since 1970. What is older goes, so 0 keeps everything."""

    facts: float
    cases: float
    merged: float
    runs: float
    workspaces: float

    @classmethod
    def of(cls, limits: Retention, now_s: float) -> "Cutoffs":
        def before(*choices: int | None) -> float:
            days = next(filter(None, [*choices, limits.days]), None)
            return max(now_s - days * DAY_S, 0) if days else 0

        return cls(
            facts=before(limits.facts_days),
            cases=before(limits.cases_days),
            merged=before(limits.merged_days, limits.cases_days),
            runs=before(limits.runs_days),
            workspaces=before(limits.workspaces_days),
        )


@dataclass
class Amount:
    count: int = 0
    bytes: int = 0


@dataclass
class Pruning:
    """In a dry run, what would be removed."""

    cutoffs: Cutoffs
    is_dry: bool
    removed: defaultdict[str, Amount] = field(default_factory=lambda: defaultdict(Amount))
    cases: set[str] = field(default_factory=set)
    # How many things are past their limit and stay, by the reason.
    spared: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))

    def note(self, kind: str, *paths: Path, count: int = 1, size: int = 0) -> None:
        self.removed[kind].count += count
        self.removed[kind].bytes += size + sum(map(size_of, paths))


def size_of(path: Path) -> int:
    try:
        is_folder = path.is_dir() and not path.is_symlink()
        return sum(map(size_of, path.iterdir())) if is_folder else path.lstat().st_size
    except OSError:
        return 0
