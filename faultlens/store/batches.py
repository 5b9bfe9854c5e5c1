"""Batches on disk: the store's source of truth.

A batch is a folder with a manifest and one Parquet file per table. It is written under `drafts/`,
renamed into `new/`, and renamed into `loaded/` once the warehouse holds it. So finding what is
new costs nothing for what is old.
"""

import dataclasses
import json
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from faultlens.core.atomic_write import check_files, checksums_of, sync, write_file
from faultlens.core.errors import StoreError

if TYPE_CHECKING:
    import pyarrow as pa

# How evidence came. Watched folders and buckets count as "forge".
Via = Literal["command", "inbox", "http", "forge", "sandbox"]
_MANIFEST = "manifest.json"
_RENEWED = "renewed"
# No writer takes this long over a draft, so an older one was left by a killed process.
_ABANDONED_AFTER_S = 600


@dataclass(frozen=True)
class Manifest:
    batch_id: str
    # Of the batches of one slot only the newest counts: by `version`, then by `written_ns`.
    slot: str
    # The evidence format, or another writer such as "git" or "case".
    kind: str
    version: int = 1
    source: str | None = None
    run_id: str | None = None
    repo: str | None = None
    commit_sha: str | None = None
    # Who follows up a failure: "ingest" leaves it to the sensors, "investigate" does so itself.
    origin: str | None = None
    via: Via | None = None
    # What the reader had to say of the file, and the parts of it that it could not read.
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # The ids of batches whose rows it holds, and which go when it is loaded.
    replaces: list[str] = field(default_factory=list)
    written_ns: int = field(default_factory=time.time_ns)


@dataclass(frozen=True)
class Batch:
    folder: Path
    manifest: Manifest
    # By file. Batches of store formats 1 and 2 have none.
    checksums: dict[str, int] | None = None

    @classmethod
    def open(cls, folder: Path) -> "Batch":
        try:
            fields = dict(json.loads((folder / _MANIFEST).read_bytes()))
            checksums = fields.pop("checksums", None)
            return cls(folder, Manifest(**fields), checksums)
        except (OSError, ValueError, TypeError) as error:
            raise _damaged(folder, error) from None

    def renew(self) -> None:
        (self.folder / _RENEWED).touch()

    def delivered_ns(self) -> int:
        try:
            return (self.folder / _RENEWED).stat().st_mtime_ns
        except FileNotFoundError:
            return self.manifest.written_ns

    def tables(self) -> "dict[str, pa.Table]":
        import pyarrow as pa

        parts: dict[str, list[pa.Table]] = {}
        for name, part in self.parts():
            parts.setdefault(name, []).append(part)
        return {name: pa.concat_tables(own) for name, own in parts.items()}

    def parts(self) -> "Iterator[tuple[str, pa.Table]]":
        """Each row group, with the name of its table."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            check_files(self.folder, self.checksums or {})
            for path in sorted(self.folder.glob("*.parquet")):
                file = pq.ParquetFile(path)
                yield from ((path.stem, file.read_row_group(n)) for n in range(file.num_row_groups))
        except (OSError, ValueError, pa.ArrowException) as error:
            raise _damaged(self.folder, error) from None


class Batches:
    def __init__(self, root: Path) -> None:
        self._drafts, self._new, self._loaded = root / "drafts", root / "new", root / "loaded"
        self._doomed = root / "pruning.json"
        for folder in (self._drafts, self._new, self._loaded):
            folder.mkdir(parents=True, exist_ok=True)

    def find(self, batch_id: str) -> Batch | None:
        # In the order of the move, so that a batch on its way is not missed.
        for folder in (self._new / batch_id, self._loaded / batch_id):
            try:
                return Batch.open(folder)
            except StoreError:
                if folder.exists():
                    raise
        return None

    def write(self, manifest: Manifest, tables: "Mapping[str, pa.Table | pa.Buffer]") -> None:
        """A buffer holds a Parquet file."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        draft = Path(tempfile.mkdtemp(dir=self._drafts))
        try:
            for name, table in tables.items():
                if isinstance(table, pa.Buffer):
                    (draft / f"{name}.parquet").write_bytes(table)
                else:
                    pq.write_table(table, draft / f"{name}.parquet", compression="zstd")
            fields = dataclasses.asdict(manifest) | {"checksums": checksums_of(draft)}
            (draft / _MANIFEST).write_text(json.dumps(fields))
            for path in (*draft.iterdir(), draft):
                sync(path)
            draft.rename(self._new / manifest.batch_id)
            sync(self._new)
        except OSError as error:
            # Losing a race to write the same batch is as good as winning it.
            if not self.find(manifest.batch_id):
                raise StoreError(f"{self._new}: cannot write a batch: {error}") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def ids(self) -> set[str]:
        # In the order of the move, as in `find`.
        names = (path.name for folder in (self._new, self._loaded) for path in folder.iterdir())
        return {name for name in names if not name.startswith(".")}

    def check(self, but: Collection[str] = ()) -> None:
        """Raises if one is damaged."""
        for batch in filter(None, map(self.find, self.ids().difference(but, self.doomed()))):
            batch.tables()

    def any_new(self) -> bool:
        return any(self._new.glob("[!.]*"))

    def new(self) -> list[Batch]:
        return _oldest_first(self._new)

    def loaded(self) -> list[Batch]:
        return _oldest_first(self._loaded)

    def mark_loaded(self, batch_id: str) -> None:
        source = self._new / batch_id
        if not (self._loaded / batch_id).exists():
            source.rename(self._loaded / batch_id)
        elif source.exists():
            self._delete(source)

    def discard(self, batch_id: str) -> None:
        for folder in (self._new / batch_id, self._loaded / batch_id):
            if folder.exists():
                self._delete(folder)

    def doom(self, batch_ids: Collection[str]) -> None:
        """From this moment they are as good as gone, all of them, whoever finishes the work."""
        write_file(self._doomed, json.dumps(sorted(batch_ids)).encode())

    def doomed(self) -> list[str]:
        try:
            return list(json.loads(self._doomed.read_bytes()))
        except FileNotFoundError:
            return []
        except (ValueError, TypeError):
            raise StoreError(
                f"{self._doomed}: this is damaged; delete it and prune again"
            ) from None

    def discard_doomed(self) -> None:
        for batch_id in self.doomed():
            if (self._loaded / batch_id).exists():
                self._delete(self._loaded / batch_id)
        sync(self._loaded)
        self._doomed.unlink()
        sync(self._doomed.parent)

    def abandoned_drafts(self) -> Iterator[Path]:
        for draft in self._drafts.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                    yield draft

    def _delete(self, folder: Path) -> None:
        # Moved aside first: half a batch must never stand where a loader looks.
        shutil.rmtree(folder.replace(tempfile.mkdtemp(dir=self._drafts)))


def _oldest_first(parent: Path) -> list[Batch]:
    batches = map(Batch.open, parent.glob("[!.]*"))
    return sorted(batches, key=lambda batch: batch.manifest.written_ns)


def _damaged(folder: Path, error: Exception) -> StoreError:
    return StoreError(
        f"{folder}: this batch is damaged ({error}); restore it from a backup, "
        "or move it out of the store and load its evidence again"
    )
