"""A bug's own folder: the checkout and the store that the product is given, and nothing else."""

import io
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import polars as pl

from faultlens.cases.model import Failure
from faultlens.cases.part import Part
from faultlens.durable import write_file
from faultlens.errors import InputError
from faultlens.evaluation.results import Task
from faultlens.evaluation.truth import Truth
from faultlens.home import Home
from faultlens.localize.scene import Footing
from faultlens.localize.signals.signal import SYMBOL
from faultlens.localize.spectra import Allowance
from faultlens.progress import Progress
from faultlens.settings import Settings
from faultlens.workbench import Workbench


class Key(Part):
    """What it takes to rank a bug again and judge that. It is kept outside the bug's store."""

    task: Task
    case_id: str
    settings: Settings
    truth: Truth
    failing: list[str]
    # As the case was opened with them. Reruns may have regrouped them since.
    failures: list[Failure] | None = None


@dataclass(frozen=True)
class Site:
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

    def workbench(self, settings: Settings, progress: Progress | None = None) -> Workbench:
        return Workbench(self.home, settings=settings, progress=progress)

    def keep(self, key: Key) -> None:
        write_file(self.folder / "key.json", key.model_dump_json().encode())

    @property
    def is_whole(self) -> bool:
        return (self.folder / "key.json").exists()

    def key(self) -> Key:
        try:
            return Key.model_validate_json((self.folder / "key.json").read_bytes())
        except FileNotFoundError:
            raise InputError(self.folder, "the evidence is gone; run it with --again") from None

    def keep_lines(self, allowance: Allowance, footing: Footing, lines: pl.DataFrame) -> None:
        """Each candidate line with its signals and labels, from which weights are judged."""
        kept = io.BytesIO()
        columns = lines.select(*SYMBOL, "line", "^faulty_.*$", "^.*_value$")
        columns.write_parquet(kept, metadata={"footing": footing})
        write_file(self._lines(allowance), kept.getvalue())

    def lines(self, allowance: Allowance) -> tuple[Footing, pl.DataFrame] | None:
        if not (file := self._lines(allowance)).exists():
            return None
        content = file.read_bytes()
        footing = pl.read_parquet_metadata(io.BytesIO(content))["footing"]
        return cast(Footing, footing), pl.read_parquet(content)

    def _lines(self, allowance: Allowance) -> Path:
        return self.folder / f"lines-{allowance.replace(' ', '-')}.parquet"
