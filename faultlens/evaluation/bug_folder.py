"""A bug's own folder: the checkout and the store that the product is given, and nothing else."""

import io
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import polars as pl

from faultlens.cases.base import FrozenModel
from faultlens.cases.context import Context
from faultlens.cases.models import Failure
from faultlens.core.atomic_write import write_file
from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.core.progress import Progress
from faultlens.core.settings import Settings
from faultlens.evaluation.less_coverage import CoverageLevel
from faultlens.evaluation.results import EvaluationTask
from faultlens.evaluation.truth import Truth
from faultlens.localize.ranking.inputs import EvidenceKind
from faultlens.localize.ranking.signals.base import SYMBOL

# The key under which the stored lines' metadata has their `EvidenceKind`.
_KIND_KEY = "footing"


class AnswerKey(FrozenModel):
    """What it takes to rank a bug again and judge that. It is kept outside the bug's store."""

    task: EvaluationTask
    case_id: str
    settings: Settings
    truth: Truth
    failing: list[str]
    # As the case was opened with them. Reruns may have regrouped them since.
    failures: list[Failure] | None = None


@dataclass(frozen=True)
class BugFolder:
    """The files of one evaluated bug: its store, answer key and signal values."""

    folder: Path

    @property
    def home(self) -> Home:
        # A store for each bug, since the history of a later bug holds the fixes of earlier ones.
        return Home(self.folder / "home")

    def clear(self, shared: Home) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.home.root.mkdir(parents=True, mode=0o700)
        # Its entries are found by the hash of their content, so it tells no one anything new.
        shared.cache.mkdir(parents=True, exist_ok=True)
        self.home.cache.symlink_to(shared.cache)
        self.home.weights.symlink_to(shared.weights)

    def ctx(self, settings: Settings, progress: Progress | None = None) -> Context:
        return Context(self.home, settings=settings, progress=progress)

    def keep(self, key: AnswerKey) -> None:
        write_file(self.folder / "key.json", key.model_dump_json().encode())

    @property
    def is_whole(self) -> bool:
        return (self.folder / "key.json").exists()

    def key(self) -> AnswerKey:
        try:
            return AnswerKey.model_validate_json((self.folder / "key.json").read_bytes())
        except FileNotFoundError:
            raise InputError(self.folder, "the evidence is gone; run it with --again") from None

    def keep_lines(
        self, level: CoverageLevel, evidence_kind: EvidenceKind, lines: pl.DataFrame
    ) -> None:
        """Stores each candidate line with its signal values and labels, for fitting."""
        kept = io.BytesIO()
        columns = lines.select(*SYMBOL, "line", "^faulty_.*$", "^.*_value$")
        columns.write_parquet(kept, metadata={_KIND_KEY: evidence_kind})
        write_file(self._lines(level), kept.getvalue())

    def lines(self, level: CoverageLevel) -> tuple[EvidenceKind, pl.DataFrame] | None:
        if not (file := self._lines(level)).exists():
            return None
        content = file.read_bytes()
        evidence_kind = pl.read_parquet_metadata(io.BytesIO(content))[_KIND_KEY]
        return cast(EvidenceKind, evidence_kind), pl.read_parquet(content)

    def _lines(self, level: CoverageLevel) -> Path:
        return self.folder / f"lines-{level.replace(' ', '-')}.parquet"
